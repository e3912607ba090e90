"""Which copies owe their size to a frame, a letterbox or a page around the picture."""

from collections.abc import Iterable

from vitmem_data.verdicts.decisions import WHOLE, Decisions
from vitmem_data.workspace.records import Entry, Pair

FILLED = 0.93  # of a file. Less than that is no error of alignment
AS_DETAILED = 0.8  # of the pixels: a thumbnail is no substitute for a framed photo


def bordered(copies: Iterable[Entry], decisions: Decisions) -> set[str]:
    """The digests of those whose picture another of the copies shows as well, without the border."""
    pixels = {str(copy.digest): (copy.width or 0) * (copy.height or 0) for copy in copies}
    keys = {key for digest in pixels for key in decisions.pairs_of.get(digest, ()) if pixels.keys() >= set(key)}
    found = set()
    for pair in map(decisions.pairs.__getitem__, keys):
        if nesting := _nesting(pair):
            outer, inner, share = nesting
            if pixels[inner] >= AS_DETAILED * share * pixels[outer]:
                found.add(outer)
    return found


def _nesting(pair: Pair) -> tuple[str, str, float] | None:
    """The image with a border, the one without, and the share of the first that the second covers.

    A pair's overlap is that of the pictures, and its transform is between the files, so a border sets the two apart.
    """
    if (overlap := pair.overlap or 0) < WHOLE or not (values := pair.alignment):
        return None
    xx, xy, _, yx, yy, _ = values
    area = abs(xx * yy - xy * yx)  # of B's file, in A's
    if area < FILLED * overlap:
        return pair.a, pair.b, area
    return (pair.b, pair.a, 1 / area) if 1 / area < FILLED else None

"""Joining the rows of two tables where there are no images to go by."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from vitmem_data.io.cells import GivenTable
from vitmem_data.io.rows import Row
from vitmem_data.sources.digests import Digests
from vitmem_data.sources.folders import Folder
from vitmem_data.sources.joining import beyond_doubt, join


def rows_named_like(rows: Sequence[Row], others: Sequence[Row], table: GivenTable) -> list[Row | None]:
    """For each row, that of the `others` with its name. Their names are read as a folder's files would be."""
    same = {(other.source, other.file, other.path): other for other in others}
    times = Counter(other.file for other in others)
    files = {other.file.lstrip("/"): other for other in others if times[other.file] == 1}
    found = [same.get((row.source, row.file, row.path)) for row in rows]
    lacking = [place for place, other in enumerate(found) if not other]
    named = [rows[place]._replace(digest="") for place in lacking]
    matches = join(named, [Folder(Path(), {name: name for name in files})], Digests(), search=False)
    claims = Counter(match.image and match.image.name for match in matches)
    for place, match in zip(lacking, beyond_doubt(matches, table), strict=True):
        if match.image and claims[match.image.name] == 1:
            found[place] = files[match.image.name]
    return found

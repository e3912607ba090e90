"""Taking fingerprints, and recognising images by them."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import cv2
import numpy as np

from vitmem_data.compute.parallel import in_batches
from vitmem_data.finder.candidates import Candidate, retrieved
from vitmem_data.finder.embeddings import Description, descriptions, finder_cache
from vitmem_data.finder.fingerprints import Fingerprint
from vitmem_data.finder.neighbours import Neighbours
from vitmem_data.finder.retrieval import Retriever
from vitmem_data.finder.views import DIMENSIONS, VIEWS

NEIGHBOURS = 8


def take_fingerprints(paths: Mapping[str, str], cache_folder: Path, device: str | None) -> dict[str, bytes]:
    """By digest, of those of `paths` that can be read."""
    digests = list(paths)
    with finder_cache(cache_folder) as cache:
        described = descriptions(paths, cache, device)
        return {digests[place]: Fingerprint.of(found) for place, found in described if isinstance(found, Description)}


def recognise(
    paths: Mapping[str, str], fingerprints: Mapping[str, bytes], cache_folder: Path, device: str | None
) -> dict[str, str]:
    """For each image in `paths` that matches one of the `fingerprints`, the digest of that one."""
    digests, known = [*fingerprints, *paths], [Fingerprint(content) for content in fingerprints.values()]
    vectors = np.zeros((len(digests), len(VIEWS), DIMENSIONS), np.int8)
    thumbnails = {}
    with finder_cache(cache_folder) as cache:
        for place, fingerprint in enumerate(known):
            vectors[place] = fingerprint.views()
        for place, found in descriptions(paths, cache, device):
            if isinstance(found, Description):
                vectors[len(known) + place], thumbnails[len(known) + place] = (
                    found.views(),
                    (found.pixels(), found.layout.aspect),
                )
        retriever, nearest = Retriever(cache, digests, vectors), Neighbours.none(len(digests), NEIGHBOURS)
        gone, present = retriever.everyone[: len(known)], np.array(sorted(thumbnails), np.int32)
        for queries, targets in ((gone, present), (present, gone)):
            nearest.assign(queries, retriever.search(queries, targets, NEIGHBOURS))
        cache.forget("block ")

        def matching(candidates: list[Candidate]) -> list[tuple[int, int]]:
            return [
                (a, b)
                for (a, b), leads, _ in candidates
                if any(known[a].matches(*thumbnails[b], VIEWS[view], is_part=part == 0) for part, view in leads)
            ]

        candidates = list(retrieved(retriever.everyone, nearest, len(digests)))
        matched = in_batches(matching, candidates, 64, "Checking fingerprints")
        return {digests[b]: digests[a] for batch in matched for a, b in batch}


def copies_among(pairs: Iterable[tuple[str, str]], cache_folder: Path) -> set[tuple[str, str]]:
    """Those pairs of digests that are one picture, as far as their cached descriptions tell."""
    copies = set()
    with finder_cache(cache_folder) as cache:
        for pair in pairs:
            if all(saved := list(cache.get_each(pair))):
                old, new = map(Description.of, saved)
                if _is_resaved(old.pixels(), new.pixels()):
                    copies.add(pair)
    return copies


def _is_resaved(old: np.ndarray, new: np.ndarray) -> bool:
    """Resized, compressed or converted. Any other edit may change how memorable it is."""
    return bool(cv2.absdiff(*(cv2.blur(thumbnail, (3, 3)) for thumbnail in (old, new))).max() <= 24)

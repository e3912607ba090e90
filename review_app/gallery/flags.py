"""Each image's flags, as words in one string."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from vitmem_data.compute.parallel import chunks
from vitmem_data.corpus.image_statistics import Statistics, known_statistics, statistics_of

MEASURED_TOGETHER = 256


def known_flags(cache: Path, digests: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Of the images that a build has measured."""
    return _flags(known_statistics(digests, cache))


def measured_flags(cache: Path, paths: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    for digests in chunks(list(paths), MEASURED_TOGETHER):
        yield from _flags(statistics_of({digest: paths[digest] for digest in digests}, cache))


def _flags(measured: Mapping[str, Statistics]) -> Iterator[tuple[str, str]]:
    return ((digest, " ".join(statistics.flags)) for digest, statistics in measured.items())

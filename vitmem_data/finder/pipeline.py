"""The finder's stages in order, each cached by image content."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from vitmem_data.compute.cache import Cache
from vitmem_data.compute.groups import Groups
from vitmem_data.compute.parallel import chunks, progress, run_ahead
from vitmem_data.finder import VERIFICATION
from vitmem_data.finder.candidates import Candidate, hashed_alike, retrieved
from vitmem_data.finder.embeddings import Description, descriptions, finder_cache
from vitmem_data.finder.neighbours import Neighbours
from vitmem_data.finder.retrieval import Retriever
from vitmem_data.finder.verification import Finding, Lead, Subject, verify
from vitmem_data.finder.views import DIMENSIONS, VECTOR_LENGTH, VIEWS
from vitmem_data.io.errors import UnreadableImageError
from vitmem_data.workspace.records import Pair, Search

BATCH = 16
RIVAL_MARGIN = 0.08
SCOUTS = 16  # the members of a large group that look beyond it


class Finder:
    """Finds the pairs among `paths`, which has one file for each digest. It then knows `sizes` and `problems` too."""

    def __init__(self, paths: dict[str, str], cache: Cache) -> None:
        self.paths, self.cache = paths, cache
        self.sizes: dict[str, tuple[int, int]] = {}
        self.problems: dict[str, str] = {}
        self.hashes: dict[str, str] = {}
        self.findings: dict[tuple[int, int], Finding | None] = {}

    def run(
        self, neighbours: int, device: str | None, ray: str | None, namesakes: Iterable[tuple[str, str]]
    ) -> list[Pair]:
        self._describe(device, ray)
        places = {digest: place for place, digest in enumerate(self.digests)}
        named = {(places[a], places[b]) for a, b in namesakes if a in places and b in places}
        retriever = Retriever(self.cache, self.digests, self.vectors)
        candidates = retrieved(retriever.everyone, retriever.nearest(neighbours), len(self.digests))
        self._verify(map(self._with_rivals, candidates))
        self._verify(hashed_alike([self.hashes[digest] for digest in self.digests]))
        self._verify(Candidate(pair, self._best_leads(pair), True) for pair in sorted(named))
        self._widen(retriever, neighbours)
        for pair in named:
            self.findings[pair] = self.findings.get(pair) or Finding(
                False, "review", 0, 0, [], "A and B have the same SUN name, but don't line up"
            )
        pairs = (self._pair(*pair, finding) for pair, finding in sorted(self.findings.items()) if finding)
        return [pair for pair in pairs if pair.a not in self.problems and pair.b not in self.problems]

    def _describe(self, device: str | None, ray: str | None) -> None:
        digests = sorted(self.paths)
        vectors = np.empty((len(digests), len(VIEWS), DIMENSIONS), np.int8)
        for place, result in descriptions({digest: self.paths[digest] for digest in digests}, self.cache, device, ray):
            digest = digests[place]
            if isinstance(result, UnreadableImageError):
                self.problems[digest] = result.reason
            else:
                vectors[place] = result.views()
                self.sizes[digest], self.hashes[digest] = result.layout.size, result.hash
        readable = [place for place, digest in enumerate(digests) if digest in self.sizes]
        for row, place in enumerate(readable):
            vectors[row] = vectors[place]  # closes the gaps in place: a copy would double the memory
        self.digests, self.vectors = [digests[place] for place in readable], vectors[: len(readable)]

    def _verify(self, candidates: Iterable[Candidate]) -> None:
        """Check the candidates that have no finding yet."""
        unchecked = {}
        for candidate in candidates:
            if not self.findings.get(candidate.pair):
                (a, b), leads, prominent = candidate
                name = (
                    f"{VERIFICATION} {self.digests[a][:20]} {self.digests[b][:20]} {[*map(tuple, leads)]} {prominent}"
                )
                if (saved := self.cache.get(name)) is not None:
                    self.findings[candidate.pair] = Finding(*saved) if saved else None
                else:
                    unchecked[name] = candidate

        def tasks() -> Iterator[list[tuple[str, Candidate, list[Subject]]]]:
            for names in chunks(list(unchecked), BATCH):
                yield [(name, unchecked[name], [*map(self._subject, unchecked[name].pair)]) for name in names]

        def check(batch: list[tuple[str, Candidate, list[Subject]]]) -> dict[str, Finding | None]:
            findings = {}
            for name, candidate, subjects in batch:
                try:
                    findings[name] = verify(subjects, candidate.leads, candidate.prominent)
                except UnreadableImageError as error:  # it was readable a moment ago
                    self.problems |= {
                        digest: error.reason for digest, path in self.paths.items() if path == error.image
                    }
            return findings

        with progress("Checking pairs", len(unchecked)) as bar:
            for findings in run_ahead(check, tasks()):
                self.cache.put((name, tuple(finding or ())) for name, finding in findings.items())
                self.findings |= {unchecked[name].pair: finding for name, finding in findings.items()}
                bar.update(len(findings))

    def _subject(self, place: int) -> Subject:
        description = Description.of(self.cache.get(self.digests[place]))
        return Subject(self.paths[self.digests[place]], description)

    def _similarities(self, a: int, b: int) -> np.ndarray:
        """Of each image's whole to every view of the other."""
        return np.einsum("ivd,id->iv", self.vectors[[b, a]], self.vectors[[a, b], 0], dtype=np.int32) / VECTOR_LENGTH**2

    def _best_leads(self, pair: tuple[int, int], within: float = math.inf) -> list[Lead]:
        similarities = self._similarities(*pair).ravel()
        places = np.argsort(-similarities, kind="stable")[:8]
        close = places[similarities[places] >= similarities.max() - within]
        return [Lead(*divmod(place, len(VIEWS))) for place in close.tolist()]

    def _with_rivals(self, candidate: Candidate) -> Candidate:
        """A part that lies between two views may be most like a third, from which it can't be aligned."""
        if not candidate.prominent or VIEWS[candidate.leads[0].view].is_whole:
            return candidate
        rivals = [lead for lead in self._best_leads(candidate.pair, RIVAL_MARGIN) if lead not in candidate.leads]
        return candidate._replace(leads=candidate.leads + rivals[:2])

    def _widen(self, retriever: Retriever, count: int) -> None:
        """Where a group fills its members' lists of neighbours, look past it, until it stops growing."""
        places = {digest: place for place, digest in enumerate(self.digests)}
        searched = set()
        while True:
            accepted = (pair for pair, finding in self.findings.items() if finding and finding.status == "duplicate")
            groups = Groups((self.digests[a], self.digests[b]) for a, b in accepted).members().values()
            large = [tuple(places[digest] for digest in group) for group in groups if len(group) > count / 2]
            if not (large := [group for group in large if group not in searched]):
                return
            searched.update(large)
            scouts = {scout: group for group in large for scout in group[:: 1 + len(group) // SCOUTS]}
            queries = np.array(list(scouts), np.int32)
            wide = retriever.search(queries, retriever.everyone, max(map(len, large)) + count)
            for row, group in enumerate(scouts.values()):
                wide.similarities[row, np.isin(wide.images[row], group)] = 0
            self._verify(retrieved(queries, Neighbours.none(len(queries), count).merged(wide), len(self.digests)))

    def _pair(self, a: int, b: int, finding: Finding) -> Pair:
        similarity = round(min(self._similarities(a, b).max().item(), 1), 3)
        first, second = (self.digests[place] for place in ((b, a) if finding.swapped else (a, b)))
        distance = (int(self.hashes[first], 16) ^ int(self.hashes[second], 16)).bit_count()
        transform = str([value + 0 for value in finding.transform])  # adding 0 turns -0.0 into 0.0
        evidence = similarity, distance, finding.overlap, transform
        return Pair(first, second, finding.score, finding.status, finding.relation, *evidence)


def find_pairs(
    paths: dict[str, str],
    cache_folder: Path,
    neighbours: int,
    device: str | None,
    ray: str | None = None,
    namesakes: Iterable[tuple[str, str]] = (),
) -> Search:
    with finder_cache(cache_folder) as cache:
        finder = Finder(paths, cache)
        return Search(finder.run(neighbours, device, ray, namesakes), finder.sizes, finder.problems)

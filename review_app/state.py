"""Where the review stands, kept up to date one verdict at a time."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from vitmem_data.compute.groups import Groups
from vitmem_data.sources.inventory import distinct_files
from vitmem_data.verdicts.decisions import Decisions
from vitmem_data.verdicts.survivors import duplicate_groups
from vitmem_data.workspace import Workspace
from vitmem_data.workspace.records import Entry, Key, LogEntry, Pair, key_of

STATUSES = {
    "open": "To review",
    "accepted": "Accepted automatically",
    "disputed": "Disputed",
    "duplicate": "Judged duplicate",
    "same_scene": "Judged same scene",
    "different": "Judged different",
}
JUDGED = ("duplicate", "same_scene", "different")


@dataclass(frozen=True)
class Filters:
    status: str = "open"
    sources: tuple[str, ...] = ()  # two, or none for all
    scores: tuple[float, ...] = (0, 1)


def shown_score(pair: Pair) -> float:
    """Reviewers see this one, so they filter by it too."""
    return round(pair.score, 2)


class Neighbourhood:
    """Images that pairs or verdicts link. A verdict has no consequence outside its own, so only that is redone."""

    def __init__(
        self, proposed: dict[Key, Pair], log: list[LogEntry], files: dict[str, list[Entry]], keep: tuple[str, ...]
    ) -> None:
        self.decisions = Decisions(proposed, log)
        self._files, self._keep = files, keep
        self._groups: dict[str, list[Entry]] = {}

    @cached_property
    def _chains(self) -> dict[str, list[str]]:
        return self.decisions.duplicates.members()

    def group_of(self, digest: str) -> list[Entry]:
        """The copies that a build would merge with this image, the survivor first."""
        if digest not in self._groups:
            chain = self._chains.get(self.decisions.duplicates[digest], [digest])
            files = (file for member in chain for file in self._files.get(member, []))
            for group in duplicate_groups(files, self.decisions, self._keep):
                self._groups |= {str(file.digest): group for file in group}
        return self._groups[digest]

    @cached_property
    def contradicted(self) -> set[str]:
        return {member for contradiction in self.decisions.contradictions for member in contradiction.members}


class ReviewState:
    def __init__(self, ws: Workspace) -> None:
        self._ws, self._edition = ws, edition(ws)
        self.log, self.keep = ws.verdicts.log(), ws.builds.recipe().keep
        self.files, _ = distinct_files(ws.sources.paired_entries())
        held = [pair for pair in ws.pairs.all().values() if self.holds(pair.key)]
        # Most useful first: a pair of scored images changes the corpus, and a likely duplicate settles further pairs.
        held.sort(key=lambda pair: self.files[pair.a][0].mem is None or self.files[pair.b][0].mem is None)
        proposed = {pair.key: pair for pair in held}
        everything = Decisions(proposed, self.log)

        self._linked = Groups([*proposed, *(entry.key for entry in self.log)])
        self._proposed_in: dict[str, dict[Key, Pair]] = defaultdict(dict)
        self._log_in: dict[str, list[LogEntry]] = defaultdict(list)
        self._neighbourhoods: dict[str, Neighbourhood] = {}
        for key, pair in proposed.items():
            self._proposed_in[self._linked[key[0]]][key] = pair
        for entry in self.log:
            self._log_in[self._linked[entry.a]].append(entry)

        self.pairs = {key: pair for key, pair in everything.pairs.items() if self.holds(key)}
        self.places = {key: place for place, key in enumerate(self.pairs)}
        self.source_pairs = sorted({sources for key in self.pairs for sources in self._sources(key)})
        self.having: dict[str, set[Key]] = {status: set() for status in STATUSES}
        self.copy_links: set[Key] = set()  # the pairs that are duplicates, or are disputed
        self.contradictions: set[str] = set()  # each by its first member
        self.names: dict[str, str] = {}  # of the reviewers, by their id, in the order of their first verdicts
        self.actions: set[str] = set()
        self._matching: dict[Filters, tuple[list[Key], set[Key]]] = {}
        self._add_outcomes(everything)
        self._add_reviewers(self.log)

    def refreshed(self) -> "ReviewState":
        """With what has been stored since, by any program."""
        new = self._ws.verdicts.log(after=len(self.log))
        # A verdict that was imported, or given under Images, may pair any two images.
        has_new_pairs = any(entry.is_on_pair and entry.key not in self.pairs for entry in new)
        if has_new_pairs or edition(self._ws) != self._edition:
            return ReviewState(self._ws)
        touched = {self._linked[entry.a] for entry in new}
        for name in touched:
            self._drop_outcomes(self.around(name).decisions)
            del self._neighbourhoods[name]
        for entry in new:
            self._log_in[self._linked[entry.a]].append(entry)
        for name in touched:
            self._add_outcomes(self.around(name).decisions)
        self._add_reviewers(new)
        self.log += new
        return self

    def around(self, digest: str) -> Neighbourhood:
        if (name := self._linked[digest]) not in self._neighbourhoods:
            proposed, log = self._proposed_in[name], self._log_in[name]
            self._neighbourhoods[name] = Neighbourhood(proposed, log, self.files, self.keep)
        return self._neighbourhoods[name]

    def name_of(self, digest: str) -> str:
        """Of any image in the workspace, paired or not."""
        files = self.around(digest).group_of(digest) if digest in self.files else self._ws.sources.files_with(digest)
        return next((file.file for file in files if file.digest == digest), "an image that is gone")

    def holds(self, key: Key) -> bool:
        return key[0] in self.files and key[1] in self.files

    def status(self, key: Key) -> str | None:
        """None for a pair that is no longer there."""
        return self.around(key[0]).decisions.status.get(key) if self.holds(key) else None

    def matching(self, filters: Filters) -> tuple[Iterable[Key], set[Key]]:
        """The pairs under these filters: in the queue's order, and as a set."""
        evidence = Filters(sources=filters.sources, scores=filters.scores)
        if evidence not in self._matching:
            keys = [key for key in self.pairs if self._passes(key, evidence)]
            self._matching = dict(list(self._matching.items())[-7:]) | {evidence: (keys, set(keys))}
        ordered, passing = self._matching[evidence]
        chosen = self.having[filters.status] & passing
        # Among the accepted pairs, the least sure need a check most.
        return filter(chosen.__contains__, reversed(ordered) if filters.status == "accepted" else ordered), chosen

    def _passes(self, key: Key, filters: Filters) -> bool:
        low, high = filters.scores
        in_sources = not filters.sources or filters.sources in self._sources(key)
        return in_sources and low <= shown_score(self.pairs[key]) <= high

    def _sources(self, key: Key) -> set[tuple[str, str]]:
        firsts, seconds = ({file.source for file in self.files[digest]} for digest in key)
        return {key_of(a, b) for a in firsts for b in seconds}

    def _add_outcomes(self, decisions: Decisions) -> None:
        for key, status in decisions.status.items():
            if key not in self.pairs:
                continue
            if key in decisions.verdicts:
                self.having[status].add(key)
            elif status == decisions.pairs[key].status:  # and otherwise other verdicts settle it
                self.having["open" if status == "review" else "accepted"].add(key)
            if status in ("duplicate", "disputed"):
                self.copy_links.add(key)
        self.contradictions |= {contradiction.members[0] for contradiction in decisions.contradictions}

    def _drop_outcomes(self, decisions: Decisions) -> None:
        for keys in (*self.having.values(), self.copy_links):
            keys.difference_update(decisions.status)
        self.contradictions -= {contradiction.members[0] for contradiction in decisions.contradictions}

    def _add_reviewers(self, entries: list[LogEntry]) -> None:
        self.names |= {entry.reviewer_id: entry.reviewer for entry in entries}
        self.actions.update(entry.action for entry in entries)

    def label(self, reviewer_id: str) -> str:
        """The reviewer's name, with a number if an earlier reviewer has it too."""
        name = self.names[reviewer_id]
        number = [other for other, theirs in self.names.items() if theirs == name].index(reviewer_id) + 1
        return name if number == 1 else f"{name} ({number})"


def edition(ws: Workspace) -> tuple[object, ...]:
    """It changes when `ingest` or `dedup` runs, or `build` gets other rules for survivors."""
    return ws.pairs.search_name(), ws.sources.edition(), ws.builds.recipe().keep

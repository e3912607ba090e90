"""Where every pair stands, given the finder's proposals and people's verdicts."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple, Self

from vitmem_data.compute.groups import Groups
from vitmem_data.io.rows import GROUP_LENGTH
from vitmem_data.verdicts.log import standing
from vitmem_data.workspace import Workspace
from vitmem_data.workspace.records import Key, LogEntry, Pair, key_of

WHOLE = 0.9  # of A. A copy that shows as much stands for it


class Contradiction(NamedTuple):
    """Duplicates that would chain together two images that a person has told apart."""

    members: list[str]
    apart: list[Key]


class Decisions:
    """The consequences of the proposals and verdicts. Reviewers who disagree leave a pair `disputed`."""

    def __init__(self, proposed: dict[Key, Pair], log: Iterable[LogEntry]) -> None:
        said = standing(log)
        self.verdicts = {key: entries for key, entries in said.items() if key[0] != key[1]}
        self.image_verdicts = {a: list(entries.values()) for (a, b), entries in said.items() if a == b}
        # A verdict outlives the proposal that it answered.
        unproposed = {
            key: Pair(*key, 0, "review", "Judged by a reviewer")
            for key in sorted(self.verdicts.keys() - proposed.keys())
        }
        self.pairs = proposed | unproposed
        self.status = {key: pair.status for key, pair in self.pairs.items()}
        for key, entries in self.verdicts.items():
            verdicts = {entry.verdict for entry in entries.values()}
            self.status[key] = verdicts.pop() if len(verdicts) == 1 else "disputed"
        self.status |= self._implied()

    @classmethod
    def of(cls, ws: Workspace) -> Self:
        return cls(ws.pairs.all(), ws.verdicts.log())

    def having(self, *statuses: str) -> list[Key]:
        return [key for key, status in self.status.items() if status in statuses]

    def _implied(self) -> dict[Key, str]:
        """What other pairs settle of the doubtful ones: if A is B, then C is to A what it is to B."""
        if not self.verdicts:
            return {}
        duplicates = self.having("duplicate")
        # What holds for a small crop of A says nothing about the rest of A.
        accepted = [key for key in duplicates if key not in self.verdicts and (self.pairs[key].overlap or 0) >= WHOLE]
        by_finder, same = Groups(accepted), Groups([*accepted, *(key for key in duplicates if key in self.verdicts)])
        told_apart = [*self.having("different"), *self.having("same_scene")]  # same_scene comes last, and wins
        verdicts = {key_of(same[a], same[b]): self.status[a, b] for a, b in told_apart}
        implied = {}
        touched = {digest for key in self.verdicts for digest in key}
        touched.update(*same.members().values())
        for a, b in self.having("review"):
            if a not in touched or b not in touched:
                continue
            if (first := same[a]) == (second := same[b]):
                if by_finder[a] != by_finder[b]:  # the finder's other pairs don't settle its own doubt
                    implied[a, b] = "duplicate"
            elif verdict := verdicts.get(key_of(first, second)):
                implied[a, b] = verdict
        return implied

    @cached_property
    def excluded(self) -> dict[str, str]:
        """The reasons, by digest. One reviewer's exclusion is enough."""
        reasons = {
            digest: dict.fromkeys(entry.reason for entry in entries if entry.verdict == "exclude")
            for digest, entries in self.image_verdicts.items()
        }
        return {digest: "; ".join(own) for digest, own in reasons.items() if own}

    @cached_property
    def pairs_of(self) -> dict[str, list[Key]]:
        pairs = defaultdict(list)
        for key in self.pairs:
            for digest in key:
                pairs[digest].append(key)
        return pairs

    @cached_property
    def links(self) -> dict[str, list[str]]:
        """Each image's duplicates."""
        links = defaultdict(list)
        for a, b in self.having("duplicate"):
            links[a].append(b)
            links[b].append(a)
        return links

    @cached_property
    def chains(self) -> Groups:
        return Groups(self.having("duplicate"))

    @cached_property
    def contradictions(self) -> list[Contradiction]:
        apart = defaultdict(list)
        for a, b in self.having("different", "same_scene", "disputed"):
            if self.chains[a] == self.chains[b]:
                apart[self.chains[a]].append((a, b))
        members = self.chains.members() if apart else {}
        return [Contradiction(members[chain], keys) for chain, keys in sorted(apart.items())]

    @cached_property
    def duplicates(self) -> Groups:
        """The chains within which copies are removed. A contradicted one is left alone until someone mends it."""
        contested = {member for contradiction in self.contradictions for member in contradiction.members}
        return Groups(key for key in self.having("duplicate") if key[0] not in contested) if contested else self.chains

    @cached_property
    def related(self) -> Groups:
        """The groups that stay on one side of every split."""
        return Groups(key for key, status in self.status.items() if status != "different")

    def group(self, digest: str) -> str:
        """The name that split files give to an image's related group."""
        return self.related[digest][:GROUP_LENGTH]

    @cached_property
    def open(self) -> list[Key]:
        """The doubtful pairs that no verdict settles, either directly or through duplicates of their images."""
        return self.having("review")

    @cached_property
    def preferred(self) -> dict[str, str]:
        """When a reviewer last chose each copy as the survivor."""
        entries = (
            entry
            for key, latest in self.verdicts.items()
            if self.status[key] == "duplicate"
            for entry in latest.values()
        )
        return {entry.keep: entry.time for entry in sorted(entries) if entry.keep}

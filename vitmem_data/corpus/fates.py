"""Which rows a build keeps, and why it removes the others."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

from vitmem_data.verdicts.decisions import Decisions
from vitmem_data.verdicts.survivors import duplicate_groups
from vitmem_data.workspace import Workspace
from vitmem_data.workspace.records import Entry

REPLACED = "replaced by another image"


class Removal(NamedTuple):
    entry: Entry
    reason: str
    survivor: Entry | None = None

    @property
    def kind(self) -> str:
        """The reason without its details."""
        return self.reason.partition(":")[0]


def validating_sources(ws: Workspace) -> set[str]:
    """THINGS scores are on another scale, and the paper keeps that set to validate on."""
    kinds = ws.sources.kinds()
    return {name for name, kind in kinds.items() if kind == "things" and set(kinds.values()) != {"things"}}


class Rules(NamedTuple):
    """They hold for the whole workspace, and can be applied to any part of it that no pair leads out of."""

    keep: Sequence[str]
    validating: set[str]
    needs_score: bool  # unless no image has one

    @classmethod
    def of(cls, ws: Workspace, entries: Iterable[Entry], keep: Sequence[str]) -> Self:
        validating = validating_sources(ws)
        scored = (entry.readable and entry.mem is not None for entry in entries if entry.source not in validating)
        return cls(keep, validating, any(scored))

    def copies(self, entries: Iterable[Entry], decisions: Decisions) -> list[list[Entry]]:
        own = (entry for entry in entries if entry.source not in self.validating)
        return duplicate_groups(own, decisions, self.keep)

    def removals(self, entries: Iterable[Entry], copies: list[list[Entry]], decisions: Decisions) -> list[Removal]:
        merged = (group for group in copies if len(group) > 1 and group[0].digest not in decisions.excluded)
        survivors = {(copy.source, copy.file): survivor for survivor, *others in merged for copy in others}
        removals = []
        for entry in entries:
            survivor = survivors.get((entry.source, entry.file))
            if reason := self._reason(entry, survivor, decisions):
                removals.append(Removal(entry, reason, survivor))
        return removals

    def _reason(self, entry: Entry, survivor: Entry | None, decisions: Decisions) -> str | None:
        if entry.location is None:
            return "no image"
        if entry.problem or not entry.digest:
            return f"unreadable: {entry.problem or 'not read yet'}"
        if entry.digest in decisions.excluded:
            return f"excluded: {decisions.excluded[entry.digest]}"
        if survivor:
            return "exact duplicate" if survivor.digest == entry.digest else "duplicate"
        if entry.source in self.validating:
            return "validation set"
        if self.needs_score and entry.mem is None:
            return REPLACED if entry.replaced else "no score"
        return None

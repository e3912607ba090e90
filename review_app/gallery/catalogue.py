"""The rows of all sources as columns, kept up to date one verdict at a time."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from itertools import count
from typing import Any

import numpy as np

from review_app.locating import located
from review_app.state import Neighbourhood, ReviewState, edition
from vitmem_data.corpus.assignment import earlier_sides
from vitmem_data.corpus.fates import Removal, Rules
from vitmem_data.io import scales
from vitmem_data.io.errors import UnreadableImageError
from vitmem_data.verdicts.decisions import Decisions
from vitmem_data.workspace import Workspace
from vitmem_data.workspace.records import Entry

KEPT, SUCCESSOR = "kept", "kept: in place of an excluded copy"
NO_FLAGS, UNMEASURED = "", "?"


def kind_of(fate: str) -> str:
    """A fate may have details after a colon, such as the reason for an exclusion."""
    return fate.partition(":")[0]


class Column:
    """A few words that repeat over many rows."""

    def __init__(self, values: Iterable[str]) -> None:
        self._numbers: dict[str, int] = defaultdict(count().__next__)  # a new word gets the next
        self._cells = np.fromiter(map(self._numbers.__getitem__, values), np.int32)

    def __getitem__(self, row: int) -> str:
        return list(self._numbers)[self._cells[row]]

    def __setitem__(self, row: int, value: str) -> None:
        self._cells[row] = self._numbers[value]

    def values(self, among: np.ndarray | slice = slice(None)) -> list[str]:
        """Those that occur, in alphabetical order."""
        known = list(self._numbers)
        return sorted((known[number] for number in np.bincount(self._cells[among]).nonzero()[0]), key=str.casefold)

    def where(self, holds: Callable[[str], object]) -> np.ndarray:
        return np.array([bool(holds(value)) for value in self._numbers], bool)[self._cells]

    def ranks(self, last: Iterable[str] = ("",)) -> np.ndarray:
        """Each row's place in the alphabet, after which come the values in `last`."""
        order = [*(value for value in sorted(self._numbers, key=str.casefold) if value not in last), *last]
        places = {value: place for place, value in enumerate(order)}
        return np.array([places[value] for value in self._numbers], int)[self._cells]


def catalogue_edition(ws: Workspace) -> tuple[object, ...]:
    recipe = ws.builds.recipe()
    return edition(ws), recipe.seed, recipe.test_share, ws.builds.built_edition()


class Catalogue:
    def __init__(self, ws: Workspace) -> None:
        self.edition, recipe, log = catalogue_edition(ws), ws.builds.recipe(), ws.verdicts.log()
        entries = self.entries = ws.sources.entries()
        self.rules, self._log_length = Rules.of(ws, entries, recipe.keep), len(log)
        self.row_of: dict[tuple[str, ...], int] = {(entry.source, entry.file): row for row, entry in enumerate(entries)}
        self.rows_with: dict[str, list[int]] = defaultdict(list)
        for row, entry in enumerate(entries):
            if entry.readable:
                self.rows_with[str(entry.digest)].append(row)

        scores = [entry.mem for entry in entries]
        self.scores = np.array(scores, float)
        self.decimals = _decimals(self.scores)
        self.shown_scores = self.scores.round(self.decimals)  # reviewers see these, so they filter by them too
        details = _details(entries)
        self.sources = Column(entry.source for entry in entries)
        self.categories = Column(own.get("category", "") for own in details)
        self.scales = Column(
            "" if score is None else _scale_label(own.get("scale", scales.PRESUMED), entry.source)
            for entry, score, own in zip(entries, scores, details, strict=True)
        )
        self.flags = Column([UNMEASURED] * len(entries))
        self._measured: set[str] = set()

        self._sides = earlier_sides(ws, recipe, self.rows_with)
        self.fates = Column([KEPT] * len(entries))
        self.splits = Column(self._sides.get(str(entry.digest), "") for entry in entries)
        self.removals: dict[int, Removal] = {}
        self.copies: dict[int, list[Entry]] = {}  # a row's group, the survivor first, if it has more than one
        self._decide(entries, Decisions(ws.pairs.all(), log))

    def row(self, entry: Entry) -> int:
        return self.row_of[entry.source, entry.file]

    def best_row(self, digest: str) -> int:
        """The row that stands for all with these bytes."""
        return min(self.rows_with[digest], key=lambda row: row in self.removals)

    def paths(self, digests: Iterable[str]) -> dict[str, str]:
        """A file for each of the images that can still be found."""
        paths = {}
        for digest in digests:
            with suppress(UnreadableImageError):
                paths[digest] = located(digest, (self.entries[row] for row in self.rows_with.get(digest, ())))
        return paths

    def add_flags(self, flags: Mapping[str, str]) -> None:
        for digest in (new := flags.keys() - self._measured):
            for row in self.rows_with.get(digest, ()):
                self.flags[row] = flags[digest]
        self._measured |= new

    def catch_up(self, state: ReviewState) -> None:
        """A verdict has no consequence outside its neighbourhood."""
        touched: dict[Neighbourhood, set[str]] = defaultdict(set)
        for entry in state.log[self._log_length :]:
            touched[state.around(entry.a)].update(entry.key)
        for around, digests in touched.items():
            digests.update(around.decisions.pairs_of)
            rows = sorted(row for digest in digests for row in self.rows_with.get(digest, ()))
            for row in rows:
                self.removals.pop(row, None)
                self.copies.pop(row, None)
                self.fates[row], self.splits[row] = KEPT, self._sides.get(str(self.entries[row].digest), "")
            self._decide([self.entries[row] for row in rows], around.decisions)
        self._log_length = max(self._log_length, len(state.log))

    def _decide(self, entries: list[Entry], decisions: Decisions) -> None:
        links, rows_with = decisions.links, self.rows_with
        repeated = (one for one in entries if one.digest in links or len(rows_with.get(one.digest or "", ())) > 1)
        copies = self.rules.copies(repeated, decisions)
        self.copies |= {self.row(copy): group for group in copies if len(group) > 1 for copy in group}
        removals = {self.row(removal.entry): removal for removal in self.rules.removals(entries, copies, decisions)}
        for row, removal in removals.items():
            is_excluded = removal.kind == "excluded"
            self.fates[row], self.splits[row] = removal.reason if is_excluded else removal.kind, ""
            if is_excluded and removal.survivor and self.row(removal.survivor) not in removals:
                self.fates[self.row(removal.survivor)] = SUCCESSOR
        self.removals |= removals


def _scale_label(scale: str, source: str) -> str:
    """Rows share one if their scores can be pooled."""
    if scale in (scales.PRESUMED, scales.HIT_RATE):
        return "0 to 1"
    return f"unnamed scale of {source}" if scale == scales.UNNAMED else scale


def _details(entries: list[Entry]) -> list[dict[str, Any]]:
    """Parsed all at once, which is several times as fast as asking each entry."""
    stored = (entry.listing.details_json if entry.listing and not entry.replaced else "{}" for entry in entries)
    return json.loads(f"[{','.join(stored)}]")


def _decimals(scores: np.ndarray) -> int:
    """Two, unless the scores are too close together for that."""
    known = scores[np.isfinite(scores)]
    spread = float(np.ptp(known)) if known.size else 0
    return min(max(2, 1 - math.floor(math.log10(spread))), 8) if spread else 2

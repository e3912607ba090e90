"""How well two sources' scores agree about the photos that both tested."""

from collections import defaultdict
from itertools import combinations
from typing import NamedTuple

import pandas as pd

from vitmem_data.compute.groups import Groups
from vitmem_data.io.scales import HIT_RATE, UNNAMED, axis_ends
from vitmem_data.sources.names import sun_name
from vitmem_data.workspace.records import Entry

FEWEST_POINTS = 5  # for a correlation

Points = list[tuple[float, float]]


class Agreement(NamedTuple):
    names: tuple[str, str]
    points: Points
    spearman: float | None
    gap: float | None  # the first source's mean less the second's, if they are on one scale
    axes: list[tuple[int, int]]  # each one's start and length


def agreements(copies: list[list[Entry]], entries: list[Entry]) -> list[Agreement]:
    examples = {entry.source: entry for entry in entries if entry.mem is not None}
    scales = {source: entry.details.scale or HIT_RATE for source, entry in examples.items()}
    found = []
    for names, points in sorted(_shared_scores(copies, entries).items()):
        table = pd.DataFrame(points)
        can_correlate = len(points) >= FEWEST_POINTS and table.nunique().min() > 1
        spearman = table.corr("spearman").iloc[0, 1] if can_correlate else None
        gap = (table[0] - table[1]).mean() if scales[names[0]] == scales[names[1]] != UNNAMED else None
        axes = [(low, high - low) for low, high in (axis_ends(table[side].tolist()) for side in (0, 1))]
        found.append(Agreement(names, points, spearman, gap, axes))
    return found


def _shared_scores(copies: list[list[Entry]], entries: list[Entry]) -> dict[tuple[str, str], Points]:
    same = _same_photos(copies, entries)
    scores: dict[str, dict[str, float]] = defaultdict(dict)
    for entry in entries:
        if entry.mem is not None and (name := _name(entry)) in same:
            scores[same[name]].setdefault(entry.source, entry.mem)
    shared = defaultdict(list)
    for by_source in scores.values():
        for (first, x), (second, y) in combinations(by_source.items(), 2):
            shared[first, second].append((x, y))
    return shared


def _same_photos(copies: list[list[Entry]], entries: list[Entry]) -> Groups:
    """By content, or by SUN name even without the files."""
    same = Groups(
        (_name(survivor), _name(copy))
        for survivor, *others in copies
        for copy in others
        if copy.location != survivor.location  # one file in two sources is no second experiment
    )
    unseen = {sun_name(entry.file) for entry in entries if not entry.digest}
    for entry in entries:
        if (sun := sun_name(entry.file)) and sun in unseen:
            same.join(sun, _name(entry))
    return same


def _name(entry: Entry) -> str:
    return f"{entry.source}/{entry.file}"

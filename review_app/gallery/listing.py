"""Filtering and sorting the catalogue, and the histogram of what is left."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count, islice

import numpy as np

from review_app.gallery.catalogue import KEPT, NO_FLAGS, SUCCESSOR, UNMEASURED, Catalogue, kind_of
from review_app.model import Prediction
from vitmem_data.corpus.image_statistics import FLAGS
from vitmem_data.io.scales import Scored, are_comparable

MOST_BARS = 60
TELLING_PREDICTIONS = 1000  # enough to tell where a model's scores lie
SORTS = {
    "highest": "Highest score",
    "lowest": "Lowest score",
    "source": "Source and name",
    "category": "Category",
    "split": "Split",
    "flags": "Flags",
    "fate": "Reason for removal",
}
MODEL_SORTS = {
    "highest prediction": "Highest prediction",
    "lowest prediction": "Lowest prediction",
    "error": "Largest error",
    "over": "Most overestimated",
    "under": "Most underestimated",
}


@dataclass(frozen=True)
class Browsing:
    """Where a tab is among the images. A row is named by its source and file."""

    sort: str = "highest"
    filters: Mapping[str, str] = field(default_factory=dict)  # by the name of a facet
    name: str = ""  # a part of the file's
    scores: Sequence[float | None] = (None, None)
    start: int = 0
    size: int = 24
    opened: Sequence[str] = ()
    compared: Sequence[str] = ()


@dataclass(frozen=True)
class Facet:
    name: str
    label: str
    everything: str
    options: list[tuple[str, str]]  # each value with its label


@dataclass(frozen=True)
class Bar:
    low: float
    high: float  # the highest shown score that belongs to it
    count: int


def facets(catalogue: Catalogue, browsing: Browsing) -> list[Facet]:
    """Those that can tell rows apart, and those in use."""

    def plain(name: str, everything: str, values: list[str], missing: str) -> Facet:
        return Facet(name, name.capitalize(), everything, [(value, value or missing) for value in values])

    flags = [("any", "Any flag"), *((flag, flag.capitalize()) for flag in FLAGS), ("none", "No flag")]
    listed = [
        plain("source", "All sources", catalogue.sources.values(), ""),
        plain("category", "All categories", catalogue.categories.values(), "No category"),
        plain("scale", "All scales", [*filter(None, catalogue.scales.values())], ""),
        plain("split", "All splits", catalogue.splits.values(), "In no split"),
        Facet("flags", "Flags", "Flagged or not", flags),
        Facet("fate", "Kept or removed", "All images", _fate_options(catalogue.fates.values())),
    ]
    return [facet for facet in listed if len(facet.options) > 1 or facet.name in browsing.filters]


def _fate_options(fates: list[str]) -> list[tuple[str, str]]:
    """Each kind comes before its details."""
    kept = [KEPT, SUCCESSOR] if SUCCESSOR in fates else [KEPT]
    removed = dict.fromkeys(option for fate in fates if fate not in kept for option in (kind_of(fate), fate))
    labels = {fate: fate.capitalize() for fate in (*kept, "removed")} | {fate: f"Removed: {fate}" for fate in removed}
    return list(labels.items())


def filtered(catalogue: Catalogue, browsing: Browsing) -> np.ndarray:
    """For each row, whether it passes all but the range of scores. Rows without a file count only among the removed."""
    fate, flag = browsing.filters.get("fate"), browsing.filters.get("flags")
    passing = catalogue.fates.where(lambda own: own != "no image" if fate is None else _has_fate(own, fate))
    columns = {
        "source": catalogue.sources,
        "category": catalogue.categories,
        "scale": catalogue.scales,
        "split": catalogue.splits,
    }
    for name in columns.keys() & browsing.filters.keys():
        passing &= columns[name].where(browsing.filters[name].__eq__)
    if flag:
        passing &= catalogue.flags.where(lambda own: _has_flag(own, flag))
    if part := browsing.name.strip().casefold():
        passing &= np.array([part in entry.file.casefold() for entry in catalogue.entries], bool)
    return passing


def _has_fate(fate: str, wanted: str) -> bool:
    return kind_of(fate) != KEPT if wanted == "removed" else wanted in (fate, kind_of(fate))


def _has_flag(flags: str, wanted: str) -> bool:
    if wanted == "any":
        return flags not in (NO_FLAGS, UNMEASURED)
    return flags == NO_FLAGS if wanted == "none" else wanted in flags.split()


def in_range(catalogue: Catalogue, scores: Sequence[float | None]) -> np.ndarray:
    (low, high), passing = scores, np.ones(len(catalogue.entries), bool)
    if low is not None:
        passing &= catalogue.shown_scores >= low
    if high is not None:
        passing &= catalogue.shown_scores <= high
    return passing


def ordered(catalogue: Catalogue, sort: str, predictions: Mapping[str, Prediction]) -> np.ndarray:
    """All of the rows. Those without a value come last, and equal ones by source and name."""
    if sort in ("highest", "lowest"):  # a score says nothing about one on another scale
        return np.lexsort((-catalogue.scores if sort == "highest" else catalogue.scores, catalogue.scales.ranks()))
    if sort in MODEL_SORTS:
        predicted = _predicted(catalogue, predictions)
        errors = np.where(comparable(catalogue, predictions), predicted - catalogue.scores, np.nan)
        keys = {"highest prediction": -predicted, "lowest prediction": predicted, "over": -errors, "under": errors}
        return np.argsort(keys.get(sort, -abs(errors)), kind="stable")
    column, last = {
        "category": (catalogue.categories, [""]),
        "split": (catalogue.splits, [""]),
        "flags": (catalogue.flags, [NO_FLAGS, UNMEASURED]),
        "fate": (catalogue.fates, [SUCCESSOR, KEPT]),
    }.get(sort, (catalogue.sources, []))
    return np.argsort(column.ranks(last), kind="stable")


def _predicted(catalogue: Catalogue, predictions: Mapping[str, Prediction]) -> np.ndarray:
    found = (predictions.get(entry.digest or "") for entry in catalogue.entries)
    return np.array([own.mem if own else None for own in found], float)


def comparable(catalogue: Catalogue, predictions: Mapping[str, Prediction]) -> np.ndarray:
    """For each row, whether its score is on the model's scale, so that it has an error."""
    if not (some := list(islice(predictions.values(), TELLING_PREDICTIONS))):
        return np.zeros(len(catalogue.entries), bool)
    predicted = Scored(some[0].scale, [own.mem for own in some])

    def is_comparable(label: str) -> bool:
        if not (label and (rows := np.flatnonzero(catalogue.scales.where(label.__eq__))).size):
            return False
        scores = catalogue.scores[rows]
        return are_comparable(predicted, Scored(catalogue.entries[rows[0]].details.scale, [scores.min(), scores.max()]))

    return catalogue.scales.where(is_comparable)


def histogram(scores: np.ndarray, decimals: int) -> list[Bar]:
    """Bars of a round width. The `scores` have been rounded to `decimals`."""
    units = np.rint(scores[np.isfinite(scores)] * 10**decimals)
    if not units.size:
        return []
    widths = (first * 10**power for power in count() for first in (1, 2, 5))
    width = next(width for width in widths if np.ptp(units) / width < MOST_BARS)
    first = math.floor(units.min() / width)
    counts = np.bincount((np.floor(units / width) - first).astype(int)).tolist()
    return [
        Bar(place * width / 10**decimals, (place * width + width - 1) / 10**decimals, rows)
        for place, rows in enumerate(counts, first)
    ]

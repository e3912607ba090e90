"""The scales that scores are on. A row's scale is one of the names here, a name of the user's, or empty."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from vitmem_data.io.headers import spelling
from vitmem_data.io.tables import Table

COLUMN = "mem_scale"
HIT_RATE, CORRECTED, DPRIME, PERCENT = "hit-rate", "corrected", "dprime", "percent"
PRESUMED = ""  # nobody named it, and its scores lie between 0 and 1, so they are pooled with hit rates
UNNAMED = "unnamed"  # nobody named it, and they don't
STRAYS = 0.05  # as a share of the scores
BOUNDS = {HIT_RATE: (0, 1), CORRECTED: (-1, 1), PERCENT: (0, 100)}
SPELLINGS = {
    HIT_RATE: ("hitrate", "hr"),
    CORRECTED: ("corrected", "cr", "correctedrecognition", "memorabilitywfacorrection"),
    DPRIME: ("dprime", "d′", "d'"),
    PERCENT: ("percent", "percentage", "%"),
}
MEANINGS = {
    HIT_RATE: "hit rates, the share of observers who recognise an image when it repeats",
    CORRECTED: "corrected recognition, the hit rate minus the false-alarm rate",
    DPRIME: "sensitivity, d′",
    PERCENT: "percentages",
    PRESUMED: "scores between 0 and 1",
    UNNAMED: "scores on a scale that was not named",
}


class Scored(NamedTuple):
    scale: str
    scores: Sequence[float]


def known_scale(word: str) -> str | None:
    forms = {word.strip().lower(), spelling(word)}
    return next((scale for scale, spellings in SPELLINGS.items() if forms & {*spellings}), None)


def scale_named(word: str) -> str:
    return known_scale(word) or " ".join(word.lower().split())


def meaning(scale: str) -> str:
    return MEANINGS.get(scale, f"scores on the scale {scale}")


def measured_scales(table: Table, scores: Sequence[float | None], given: str | None, earlier: str) -> list[str]:
    """Each row's is the `given` one, or else what the table says, or else the `earlier` one, or else what it seems."""
    named = [given or stated or earlier for stated in _stated(table, "mem")]
    parts: dict[tuple[str, str], dict[int, float]] = defaultdict(dict)
    keys = list(zip(named, table.text("set"), strict=True))
    for key, row, score in zip(keys, table.row_numbers, scores, strict=True):
        if score is not None:
            parts[key][row] = score
    checked = {key: _checked(table, own, scale_named(key[0])) for key, own in parts.items()}
    return [PRESUMED if score is None else checked[key] for key, score in zip(keys, scores, strict=True)]


def predicted_scales(table: Table, column: str, scores: Sequence[float | None]) -> list[str]:
    """A model's output may stray beyond its scale."""
    outside = sum(not 0 <= score <= 1 for score in scores if score is not None)
    apparent = PRESUMED if outside <= STRAYS * len(scores) else UNNAMED
    return [stated or apparent for stated in _stated(table, column)]


def _stated(table: Table, column: str) -> list[str]:
    """A column mem_scale is about the column mem, also where another one has been chosen."""
    cells = [""] * len(table.row_numbers) if column in table.others else table.text(f"{column}_scale")
    names = {cell: scale_named(cell) or known_scale(table.headers[column]) or "" for cell in {*cells}}
    return [names[cell] for cell in cells]


def _checked(table: Table, scores: dict[int, float], named: str) -> str:
    """The scale of some rows' scores. Among rates, a few that are far out are typing errors or codes for no value."""
    if named == HIT_RATE and median(scores.values()) > 1:  # a column of hit rates may give them in percent
        named = PERCENT
    if named:
        low, high = BOUNDS.get(named, (-math.inf, math.inf))
        wrong = [row for row, score in scores.items() if not low <= score <= high]
    else:
        low, high = BOUNDS[HIT_RATE]
        far_out = [row for row, score in scores.items() if not -1 < score <= 1]
        wrong = far_out if len(far_out) <= max(STRAYS * len(scores), 1) else []
    if wrong:
        mend = "Correct it, or name the scale of the scores with --scale."
        raise table.error(wrong[0], "mem", f"{scores[wrong[0]]:g}, outside {low} to {high}. {mend}")
    return named or (PRESUMED if all(0 <= score <= 1 for score in scores.values()) else UNNAMED)


def are_comparable(predicted: Scored, measured: Scored) -> bool:
    """Whether the difference between one of each means anything."""
    names = {predicted.scale or HIT_RATE, measured.scale or HIT_RATE}
    if UNNAMED not in names or HIT_RATE in names:
        return len(names) == 1
    return min(measured.scores) <= sorted(predicted.scores)[len(predicted.scores) // 2] <= max(measured.scores)


def axis_ends(scores: Sequence[float]) -> tuple[int, int]:
    """For a plot: whole numbers around the scores, and at least 0 and 1."""
    return math.floor(min([0, *scores])), math.ceil(max([1, *scores]))

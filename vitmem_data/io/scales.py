"""The scales that scores are on. A row's scale is one of the names here, a name of the user's, or empty."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from vitmem_data.io.headers import spelling

COLUMN = "mem_scale"
HIT_RATE, CORRECTED, DPRIME, PERCENT = "hit-rate", "corrected", "dprime", "percent"
PRESUMED = ""  # nobody named it, and its scores lie between 0 and 1, so they are pooled with hit rates
UNNAMED = "unnamed"  # nobody named it, and they don't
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


def is_out_of_line(score: float) -> bool:
    """For a rate, or a difference of rates."""
    return not -1 < score <= 1


def apparent_scale(scores: Sequence[float]) -> str | None:
    """None where a few are out of line, as typing errors and codes for missing values are."""
    if 0 < sum(map(is_out_of_line, scores)) <= max(len(scores) / 20, 1):
        return None
    return PRESUMED if all(0 <= score <= 1 for score in scores) else UNNAMED


def are_comparable(predicted: Scored, measured: Scored) -> bool:
    """Whether the difference between one of each means anything."""
    names = {predicted.scale or HIT_RATE, measured.scale or HIT_RATE}
    if UNNAMED not in names or HIT_RATE in names:
        return len(names) == 1
    return min(measured.scores) <= sorted(predicted.scores)[len(predicted.scores) // 2] <= max(measured.scores)


def axis_ends(scores: Sequence[float]) -> tuple[int, int]:
    """For a plot: whole numbers around the scores, and at least 0 and 1."""
    return math.floor(min([0, *scores])), math.ceil(max([1, *scores]))

"""The figures for a set of predictions: overall, by source and by any column."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple, NotRequired

import numpy as np

from vitmem_data.corpus.leaks import Compared, Leaks
from vitmem_data.io.drafts import Draft
from vitmem_data.io.errors import VitmemError, some
from vitmem_data.io.headers import spelling
from vitmem_data.io.rows import Row, scales_among, write_rows
from vitmem_data.io.scales import PRESUMED, Scored, are_comparable
from vitmem_model.ceiling import DEFINITION, Ceiling, noise_ceiling
from vitmem_model.metrics import Summary, difference, summary

MOST_VALUES = 200
MOST_CATEGORIES = 50  # that are reported unasked


class Part(Summary, Ceiling):
    """The error is None across scales, and so is the correlation where the measured scores mix several."""


class Evaluation(Part):
    noise_ceiling_definition: str
    scales: dict[str, list[str]]  # of the measured and the predicted scores
    within_source: float | None  # the mean of the sources' correlations, weighted by their images
    by_source: dict[str, Part]
    by: dict[str, dict[str, Part]]  # by column, and then by its value
    seen: int | None  # these three are None where the model's training images are unknown
    unseen: Summary | None
    compared: Compared | None
    history_complete: NotRequired[bool]
    skipped: NotRequired[int]
    other: NotRequired[Summary]
    other_seen: NotRequired[int | None]
    difference: NotRequired[Summary]
    unseen_difference: NotRequired[Summary | None]  # without the images that either model saw, if there are any


class Predictions(NamedTuple):
    rows: Sequence[Row]  # with the measured scores
    values: Sequence[float]
    scale: str = PRESUMED

    def arrays(self) -> tuple[np.ndarray, np.ndarray]:
        """Measured, and predicted."""
        return np.array([row.mem for row in self.rows], float), np.array(self.values, float)

    def among(self, places: Sequence[int]) -> "Predictions":
        return Predictions([self.rows[place] for place in places], [self.values[place] for place in places], self.scale)

    def by(self, labels: Sequence[str]) -> dict[str, "Predictions"]:
        places = defaultdict(list)
        for place, label in enumerate(labels):
            if label:
                places[label].append(place)
        return {label: self.among(places[label]) for label in sorted(places)}

    def is_on_one_scale(self) -> bool:
        """Whether the measured and the predicted scores can be subtracted."""
        scores, guesses = (values.tolist() for values in self.arrays())
        return len(scales_among(self.rows)) == 1 and are_comparable(
            Scored(self.scale, guesses), Scored(self.rows[0].details.scale, scores)
        )

    def summary(self) -> Summary:
        return self._meaningful(summary(*self.arrays()))

    def minus(self, other: "Predictions") -> Summary:
        """The paired difference from other predictions for the same rows."""
        if not self.rows:
            return self.summary()
        return other._meaningful(self._meaningful(difference(*self.arrays(), other.arrays()[1])))

    def _meaningful(self, figures: Summary) -> Summary:
        if not self.is_on_one_scale():
            figures |= {"mse": None, "mse_interval": None}
        if len(scales_among(self.rows)) > 1:
            figures |= {"spearman": None, "spearman_interval": None}
        return figures

    def part(self) -> Part:
        return {**self.summary(), **noise_ceiling(self.rows)}

    def write(self, draft: Draft, leaks: Leaks | None, **more: Sequence[object]) -> None:
        columns: dict[str, Sequence[object]] = {"prediction": self.values, **more}
        if self.scale:
            columns["prediction_scale"] = [self.scale] * len(self.rows)
        if leaks:
            columns["seen"] = [place in leaks.by_test for place in range(len(self.rows))]
        write_rows(draft, self.rows, **columns)


def labels_by(rows: Sequence[Row], columns: Sequence[str] | str | None) -> dict[str, list[str]]:
    """Each row's value in each of `columns`, and in `category`."""
    labels = {column: _labels(rows, column) for column in ([columns] if isinstance(columns, str) else columns or ())}
    categories = [row.details.category or "" for row in rows]
    if 1 < len({*categories}) <= MOST_CATEGORIES and categories not in labels.values():
        labels["category"] = categories
    return labels


def _labels(rows: Sequence[Row], column: str) -> list[str]:
    cells = [
        {"set": row.source, "source": row.source, "category": row.details.category, **row.details.extras}
        | {**row.details.columns}
        for row in rows
    ]
    known = list(dict.fromkeys(name for own in cells for name, cell in own.items() if cell))
    named = column if column in known else next((name for name in known if spelling(name) == spelling(column)), None)
    if named is None:
        raise VitmemError(f"The scores have no column {column} to report by. They have {some(known, 12) or 'none'}.")
    labels = [str(own.get(named) or "") for own in cells]
    if len({*labels}) > MOST_VALUES:
        raise VitmemError(f"{column} has {len({*labels}):,} values. Report by a column with at most {MOST_VALUES}.")
    return labels


def measured(predictions: Predictions, leaks: Leaks | None, labels: dict[str, list[str]] | None = None) -> Evaluation:
    def parts(names: Sequence[str]) -> dict[str, Part]:
        return {name: own.part() for name, own in predictions.by(names).items()}

    rows = predictions.rows
    by_source = parts([row.source for row in rows])
    defined = [(part["spearman"], part["images"]) for part in by_source.values() if part["spearman"] is not None]
    within = sum(value * count for value, count in defined) / sum(count for _, count in defined) if defined else None
    unseen = [place for place in range(len(rows)) if leaks and place not in leaks.by_test]
    return {
        **predictions.part(),
        "noise_ceiling_definition": DEFINITION,
        "scales": {"measured": list(scales_among(rows)), "predicted": [predictions.scale or "hit-rate"]},
        "within_source": within and round(within, 8),
        "by_source": by_source,
        "by": {column: parts(names) for column, names in (labels or {}).items()},
        "seen": len(leaks.by_test) if leaks else None,
        "unseen": predictions.among(unseen).summary() if leaks else None,
        "compared": leaks.compared if leaks else None,
    }

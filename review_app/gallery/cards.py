"""A row as a tile, and opened large."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from review_app.cards import PairCard, VerdictCard, image_seen, pair_card, verdict_card
from review_app.gallery.catalogue import SUCCESSOR, UNMEASURED, Catalogue, kind_of
from review_app.gallery.listing import comparable
from review_app.model import Prediction
from review_app.state import ReviewState
from vitmem_data.corpus.fates import REPLACED
from vitmem_data.corpus.image_statistics import DEFINITIONS, Statistics, measure
from vitmem_data.io.errors import UnreadableImageError, counted
from vitmem_data.verdicts.survivors import Ranking
from vitmem_data.workspace.records import Entry, key_of

MOST_LINKED = 60
LINKS = {
    "duplicate": "Duplicate",
    "same_scene": "Same scene",
    "different": "Different",
    "review": "To review",
    "disputed": "Disputed",
}
EXPLANATIONS = {
    "no image": "its table lists it, but there is no such file",
    "no score": "it has no score",
    "validation set": "its source is set aside for validation",
    REPLACED: "another image has taken the place of the one that was scored",
}


@dataclass(frozen=True)
class Tile:
    source: str
    file: str
    digest: str | None  # None without a readable image
    score: str
    fate: str
    split: str
    flags: list[str]
    category: str
    prediction: Prediction | None
    error: float | None
    remark: str  # what it is to the opened image


@dataclass(frozen=True)
class OpenedImage:
    tile: Tile
    explanation: str  # why it stays or goes
    facts: list[tuple[str, str]]
    linked: list[Tile]  # its copies, and then the other images with which it has a pair
    exclusions: list[VerdictCard]
    seen: str
    copies_seen: dict[str, str]  # of its copies with other bytes, as far as they are excluded like it, or not
    compared: Tile | None
    pair: PairCard | None  # with the compared image


class Tiles:
    def __init__(self, catalogue: Catalogue, predictions: Mapping[str, Prediction]) -> None:
        self.catalogue, self._predictions = catalogue, predictions
        self.has_error: np.ndarray = comparable(catalogue, predictions)

    def of(self, row: int, remark: str = "") -> Tile:
        catalogue = self.catalogue
        entry, flags = catalogue.entries[row], catalogue.flags[row]
        prediction = self._prediction(row)
        return Tile(
            source=entry.source,
            file=entry.file,
            digest=entry.digest if entry.readable else None,
            score="" if entry.mem is None else f"{catalogue.shown_scores[row]:.{catalogue.decimals}f}",
            fate=kind_of(catalogue.fates[row]),
            split=catalogue.splits[row],
            flags=[] if flags == UNMEASURED else flags.split(),
            category=catalogue.categories[row],
            prediction=prediction,
            error=prediction.mem - entry.mem if prediction and entry.mem is not None and self.has_error[row] else None,
            remark=remark,
        )

    def _prediction(self, row: int) -> Prediction | None:
        """A copy of a training image flatters the model as much as that image does."""
        images = self.catalogue.entries[row], *self.catalogue.copies.get(row, [])
        own, *of_copies = (self._predictions.get(image.digest or "") for image in images)
        return replace(own, trained_on=True) if own and any(copy and copy.trained_on for copy in of_copies) else own


def opened_image(state: ReviewState, tiles: Tiles, row: int, compared: int | None) -> OpenedImage:
    catalogue = tiles.catalogue
    entry = catalogue.entries[row]
    digest, other = str(entry.digest), catalogue.entries[row if compared is None else compared]
    decisions, key = state.around(digest).decisions, key_of(digest, str(other.digest))
    copies = {str(copy.digest) for copy in catalogue.copies.get(row, [])} - {digest}
    alike = (copy for copy in sorted(copies) if (copy in decisions.excluded) == (digest in decisions.excluded))
    return OpenedImage(
        tile=tiles.of(row),
        explanation=_explanation(state, catalogue, row),
        facts=_facts(catalogue, row),
        linked=[tiles.of(*linked) for linked in list(_linked(state, catalogue, row).items())[:MOST_LINKED]],
        exclusions=[
            verdict_card(state, said) for said in decisions.image_verdicts.get(digest, []) if said.verdict == "exclude"
        ],
        seen=image_seen(state, digest),
        copies_seen={copy: image_seen(state, copy) for copy in alike},
        compared=None if compared is None else tiles.of(compared),
        pair=pair_card(state, key) if state.status(key) else None,
    )


def _linked(state: ReviewState, catalogue: Catalogue, row: int) -> dict[int, str]:
    digest = str(catalogue.entries[row].digest)
    linked = {catalogue.row(copy): "Copy" for copy in catalogue.copies.get(row, [])}
    linked |= dict.fromkeys(catalogue.rows_with.get(digest, []), "Same bytes")
    around = state.around(digest)
    for key in around.decisions.pairs_of.get(digest, []):
        if (other := key[key[0] == digest]) in catalogue.rows_with:
            linked.setdefault(catalogue.best_row(other), LINKS[around.decisions.status[key]])
    linked.pop(row, None)
    return linked


def _explanation(state: ReviewState, catalogue: Catalogue, row: int) -> str:
    entry, removal = catalogue.entries[row], catalogue.removals.get(row)
    around, group = state.around(str(entry.digest)), catalogue.copies.get(row, [])
    decisions = around.decisions
    ranking = Ranking(group, decisions, catalogue.rules.keep)
    if not removal:
        if group:
            others = "its copy" if len(group) == 2 else f"its {len(group) - 1:,} copies"
            return f"Kept over {others}, because {ranking.why_preferred(entry, group[1])}."
        if entry.digest in around.contradicted:
            return "Kept, because the verdicts on its copies contradict each other. See Groups."
        statuses = [decisions.status[key] for key in decisions.pairs_of.get(str(entry.digest), [])]
        if waiting := statuses.count("review") + statuses.count("disputed"):
            return f"Kept. It is in {counted(waiting, 'unreviewed or disputed pair')}."
        return "Kept. No other image can stand for it." if "duplicate" in statuses else "Kept. It has no known copy."
    if removal.survivor and removal.kind != "excluded":
        because = ranking.why_preferred(removal.survivor, entry)
        as_what = "an exact duplicate" if removal.survivor.digest == entry.digest else "a duplicate"
        return f"Removed as {as_what} of {_named(removal.survivor)}, which is preferred because {because}."
    if removal.kind in EXPLANATIONS:
        return f"Removed, because {EXPLANATIONS[removal.kind]}."
    stays = removal.survivor and catalogue.fates[catalogue.row(removal.survivor)] == SUCCESSOR
    successor = f" Its copy {_named(removal.survivor)} is kept." if removal.survivor and stays else ""
    return f"Removed as {removal.reason.rstrip('.')}.{successor}"


def _named(entry: Entry) -> str:
    return f"{entry.file} in {entry.source}"


def _facts(catalogue: Catalogue, row: int) -> list[tuple[str, str]]:
    entry = catalogue.entries[row]
    details, digest = entry.details, str(entry.digest)
    facts = {
        "Score": "none" if entry.mem is None else f"{entry.mem:.4g} ({catalogue.scales[row]})",
        "Hits": _share(details.hits, details.responses),
        "False alarms": _share(details.false_alarms, details.new_trials),
        "Source": entry.source,
        "Category": details.category,
        "Split": catalogue.splits[row],
    }
    if (path := catalogue.paths([digest]).get(digest)) and (statistics := _statistics(path, digest)):
        facts |= {"Size": f"{statistics.width}×{statistics.height}", "Flags": ", ".join(statistics.flags)}
        looks = {name: getattr(statistics, name) for name in DEFINITIONS if name != "size"}
        facts |= {name.replace("_", " ").capitalize(): f"{value:.3g}" for name, value in looks.items()}
    return [(name, value) for name, value in (*facts.items(), *details.columns.items()) if value]


def _share(count: int | None, trials: int | None) -> str | None:
    return None if count is None else f"{count:,}" if trials is None else f"{count:,} of {trials:,}"


@lru_cache(maxsize=256)
def _statistics(location: str, digest: str) -> Statistics | None:
    with suppress(UnreadableImageError):
        return measure(location)
    return None

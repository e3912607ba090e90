"""What the Images view shows. One gallery serves every tab."""

import threading
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from review_app.gallery.cards import OpenedImage, Tile, Tiles, opened_image
from review_app.gallery.catalogue import SUCCESSOR, Catalogue, catalogue_edition
from review_app.gallery.flags import known_flags, measured_flags
from review_app.gallery.jobs import Job, JobProgress
from review_app.gallery.likeness import computed_vectors, known_vectors, most_like
from review_app.gallery.listing import (
    MODEL_SORTS,
    SORTS,
    Bar,
    Browsing,
    Facet,
    facets,
    filtered,
    histogram,
    in_range,
    ordered,
)
from review_app.model import Model, Prediction
from review_app.state import ReviewState
from vitmem_data.io.errors import VitmemError, counted
from vitmem_data.workspace import Workspace

LARGEST_PAGE = 200
MOST_READ_AHEAD = 200_000  # rows. More would cost too much memory for those who only judge pairs
SIMILAR = 12
USUAL_REASONS = ("Watermark or text", "Poor quality", "Not a photo", "Unsuitable content")


@dataclass(frozen=True)
class ImagesScreen:
    tiles: list[Tile]
    upcoming: list[str]  # the digests on the next page
    start: int
    total: int
    facets: list[Facet]
    sort: str
    sorts: dict[str, str]
    histogram: list[Bar]
    decimals: int
    scales: list[str]  # of the scores under the filters. With several, there is no histogram
    remarks: list[str]
    jobs: list[JobProgress]
    reasons: list[str]  # to suggest for an exclusion
    opened: OpenedImage | None
    around: list[tuple[str, str] | None]  # the rows before and after the opened one


@dataclass(frozen=True)
class Similar:
    tiles: list[Tile]
    job: JobProgress | None


class Gallery:
    def __init__(self, ws: Workspace, model: Model | None) -> None:
        self._ws = ws
        self._catalogue: Catalogue | None = None
        self._loading = threading.Lock()
        self._flags = Job("Looking for flags", partial(measured_flags, ws.cache), partial(known_flags, ws.cache))
        self._vectors = Job("Comparing images", partial(computed_vectors, ws.cache), partial(known_vectors, ws.cache))
        self._predictions: Job[Prediction] | None = None
        if model and model.is_named:
            self._predictions = Job("Predicting", partial(model.predictions, ws.cache))
        self._sorts = SORTS | (MODEL_SORTS if self._predictions else {})

    def prepare(self) -> Catalogue:
        """Read the corpus, if `ingest`, `dedup` or `build` has run since it was last read."""
        with self._loading:
            if not self._catalogue or self._catalogue.edition != catalogue_edition(self._ws):
                self._catalogue = Catalogue(self._ws)
            return self._catalogue

    def read_ahead(self) -> None:
        """Have the corpus and its caches read before anyone asks for them. Whoever does is shown any error."""
        with suppress(VitmemError):
            if self._catalogue or self._rows_at_first <= MOST_READ_AHEAD:
                catalogue = self.prepare()
                self._flags.cover(catalogue, computes=False)
                self._vectors.cover(catalogue, computes=False)

    @cached_property
    def _rows_at_first(self) -> int:
        return sum(source.rows for source in self._ws.sources.counts())

    def screen(self, state: ReviewState, browsing: Browsing) -> ImagesScreen:
        catalogue = self._catalogue or self.prepare()
        catalogue.catch_up(state)
        if browsing.sort not in self._sorts:  # the tab is from a start with a model
            browsing = replace(browsing, sort=Browsing.sort)
        jobs = self._jobs_for(catalogue, browsing)
        catalogue.add_flags(self._flags.results())
        tiles = Tiles(catalogue, predictions := self._predicted())

        passing, order = filtered(catalogue, browsing), ordered(catalogue, browsing.sort, predictions)
        chosen = passing & in_range(catalogue, browsing.scores)
        rows, size = order[chosen[order]], min(max(browsing.size, 1), LARGEST_PAGE)
        opened, compared = (catalogue.row_of.get(tuple(name)) for name in (browsing.opened, browsing.compared))
        start, around = browsing.start, []
        if opened is not None:
            around = [_name(catalogue, row) for row in _neighbours(order, chosen, opened)]
            if chosen[opened]:  # going back then leads to its page
                start = int(np.flatnonzero(rows == opened)[0])
        start = max(min(start, len(rows) - 1), 0) // size * size
        scales = [*filter(None, catalogue.scales.values(passing))]
        following = (catalogue.entries[row] for row in rows[start + size : start + 2 * size])
        return ImagesScreen(
            tiles=[tiles.of(row) for row in rows[start : start + size].tolist()],
            upcoming=[str(entry.digest) for entry in following if entry.readable],
            start=start,
            total=len(rows),
            facets=facets(catalogue, browsing),
            sort=browsing.sort,
            sorts=self._sorts,
            histogram=histogram(catalogue.shown_scores[passing], catalogue.decimals) if len(scales) == 1 else [],
            decimals=catalogue.decimals,
            scales=scales,
            remarks=self._remarks(tiles, browsing, chosen, has_predictions=bool(predictions)),
            jobs=jobs,
            reasons=_reasons(state) if opened is not None else [],
            opened=None if opened is None else opened_image(state, tiles, opened, compared),
            around=around,
        )

    def similar(self, digest: str) -> Similar:
        """Other than its copies, and the best row of each."""
        catalogue = self.prepare()
        job, vectors = self._vectors.cover(catalogue, patience=1), self._vectors.results()
        if job or digest not in vectors or digest not in catalogue.rows_with:
            return Similar([], job)
        copies = {digest, *(copy.digest for copy in catalogue.copies.get(catalogue.best_row(digest), []))}
        others = {other: vectors[other] for other in catalogue.rows_with if other in vectors and other not in copies}
        tiles, nearest = Tiles(catalogue, self._predicted()), most_like(vectors[digest], others, SIMILAR)
        return Similar(
            [tiles.of(catalogue.best_row(other), f"{own:.2f} alike") for other, own in nearest.items()], None
        )

    def close(self) -> None:
        for job in (self._flags, self._vectors, self._predictions):
            if job:
                job.close()

    def _predicted(self) -> dict[str, Prediction]:
        return self._predictions.results() if self._predictions else {}

    def _jobs_for(self, catalogue: Catalogue, browsing: Browsing) -> list[JobProgress]:
        """The slow ones start when someone first sorts or filters by its results."""
        jobs = [self._flags.cover(catalogue, computes=browsing.sort == "flags" or "flags" in browsing.filters)]
        if self._predictions and browsing.sort in MODEL_SORTS:
            jobs.append(self._predictions.cover(catalogue))
        return [*filter(None, jobs)]

    def _remarks(self, tiles: Tiles, browsing: Browsing, chosen: np.ndarray, has_predictions: bool) -> list[str]:
        remarks, builds = [], self._ws.builds
        if not (built := builds.built_edition()):
            remarks.append("There are no splits until the corpus is built.")
        elif builds.was_published():
            remarks.append("This is your own corpus. The last build was the authors' published one.")
        elif built != self._ws.edition():
            remarks.append("The splits are those of the last build.")
        if successors := np.count_nonzero(tiles.catalogue.fates.where(SUCCESSOR.__eq__)):
            remarks.append(f"Kept in place of an excluded copy: {counted(int(successors), 'image')}.")
        off_scale = np.count_nonzero(chosen & ~tiles.has_error & np.isfinite(tiles.catalogue.scores))
        if has_predictions and browsing.sort in MODEL_SORTS and off_scale:
            remarks.append(
                f"No error is given for {counted(int(off_scale), 'score')} on another scale than the model's."
            )
        return remarks


def _neighbours(order: np.ndarray, chosen: np.ndarray, row: int) -> list[int | None]:
    """The chosen rows before and after one, which a verdict may just have taken out of them."""
    place = np.flatnonzero(order == row)[0]
    sides = (order[:place][::-1], order[place + 1 :])
    return [next(iter(side[chosen[side]][:1].tolist()), None) for side in sides]


def _name(catalogue: Catalogue, row: int | None) -> tuple[str, str] | None:
    return None if row is None else (catalogue.entries[row].source, catalogue.entries[row].file)


def _reasons(state: ReviewState) -> list[str]:
    """The latest first, so that a lab's wording stays the same."""
    used = (entry.reason for entry in reversed(state.log) if entry.verdict == "exclude")
    return list(dict.fromkeys([*used, *USUAL_REASONS]))[:20]

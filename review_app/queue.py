"""The review queue. One serves every tab and reviewer, and it knows nothing of Streamlit or HTTP."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from review_app.actions import Action, Outcome, OvertakenError, Undoing, consequences, perform, undoable
from review_app.claims import Claims
from review_app.gallery.view import Gallery, ImagesScreen
from review_app.model import Model
from review_app.screens import GroupsScreen, PairsScreen, Place, Progress, groups_screen, pairs_screen, progress
from review_app.state import ReviewState
from vitmem_data.io.errors import VitmemError
from vitmem_data.verdicts.pair_list import update_pairs
from vitmem_data.workspace import Workspace
from vitmem_data.workspace.records import Key, Reviewer

Screen = PairsScreen | GroupsScreen | ImagesScreen

PAIRS_PER_SECOND_OF_PAUSE = 2000  # a long pairs.csv takes a while to write, which would hold up the next key


@dataclass(frozen=True)
class Undoable:
    id: str
    kind: str
    description: str


@dataclass(frozen=True)
class Namesake:
    """Another reviewer with the same name, who may be this person in another browser."""

    id: str
    label: str
    last_day: str


@dataclass(frozen=True)
class Reply:
    outcome: Outcome
    screen: Screen
    progress: Progress
    undoable: Undoable | None
    namesakes: list[Namesake]
    source_pairs: list[tuple[str, str]]


class ReviewQueue:
    def __init__(self, ws: Workspace, claims: Claims | None = None, model: Model | None = None) -> None:
        self.ws, self.gallery = ws, Gallery(ws, model)
        self._claims = claims or Claims()
        self._lock = threading.RLock()
        self._state: ReviewState | None = None
        self._writer: threading.Timer | None = None

    @contextmanager
    def state(self) -> Iterator[ReviewState]:
        """The present state, which stays as it is during the block."""
        with self._lock:
            self._state = self._state.refreshed() if self._state else ReviewState(self.ws)
            yield self._state

    def look(self, place: Place) -> Reply:
        self._prepare(place)
        with self.state() as state:
            return self._reply(state, place, Outcome())

    def act(self, place: Place, action: Action) -> Reply:
        """What is saved is on disk when this returns. A refusal keeps the same pairs on screen, in their new state."""
        self._prepare(place)
        with self._lock:
            outcome = self._perform(place.reviewer, action)
            with self.state() as state:
                if outcome.is_refused:
                    stays = place.opened if isinstance(action, Undoing) else place.showing
                    return self._reply(state, replace(place, opened=stays), outcome)
                if self.ws.is_writable:
                    self._write_pairs_soon(1.5 + len(state.pairs) / PAIRS_PER_SECOND_OF_PAUSE)
                outcome = replace(outcome, notice=outcome.notice + consequences(state, action))
                return self._reply(state, replace(place, opened=()), outcome)

    def hold(self, place: Place) -> Progress:
        """Keep what a tab is showing from going to other reviewers, however long its own takes."""
        with self.state() as state:
            self._claims.hold(place.tab, place.reviewer.id, place.showing)
            return progress(state)

    def _prepare(self, place: Place) -> None:
        """Reading the whole corpus takes a while, during which the other reviewers go on."""
        if place.view == "images":
            self.gallery.prepare()

    def _perform(self, reviewer: Reviewer, action: Action) -> Outcome:
        while True:
            try:
                with suppress(OvertakenError), self.state() as state:
                    return perform(self.ws, state, reviewer, action)
            except VitmemError as error:
                return Outcome(f"Not saved. {error}", is_refused=True)

    def _reply(self, state: ReviewState, place: Place, outcome: Outcome) -> Reply:
        reviewer, skips = place.reviewer, self.ws.skips.of(place.reviewer.id)
        screen: Screen
        held: list[Key] = []
        if place.view == "groups":
            screen = groups_screen(state, place)
        elif place.view == "images":
            screen = self.gallery.screen(state, place.browsing)
        else:
            elsewhere = self._claims.of_others(place.tab, reviewer.id)
            screen = pairs_screen(state, place, skips, elsewhere, [mark.key for mark in outcome.returned])
            held = [card.key for card in screen.pairs]
            if any(mark.key in elsewhere and mark.key not in held for mark in outcome.returned):
                outcome = replace(outcome, notice=f"{outcome.notice} What a colleague now has on screen stays there.")
        self._claims.hold(place.tab, reviewer.id, held)
        last = undoable(state, reviewer, skips)
        return Reply(
            outcome=outcome,
            screen=screen,
            progress=progress(state),
            undoable=Undoable(last.id, last.kind, last.description) if last else None,
            namesakes=[] if reviewer.id in state.names else _namesakes(state, reviewer),
            source_pairs=state.source_pairs,
        )

    def _write_pairs_soon(self, pause: float) -> None:
        """pairs.csv follows the verdicts when the reviewers next pause."""
        if self._writer:
            self._writer.cancel()
        self._writer = threading.Timer(pause, update_pairs, [self.ws])
        self._writer.start()

    def close(self) -> None:
        """Bring pairs.csv up to date now."""
        self.gallery.close()
        with self._lock:
            if writer := self._writer:
                is_due, self._writer = writer.is_alive(), None
                writer.cancel()
                writer.join()
                if is_due:
                    update_pairs(self.ws)


def _namesakes(state: ReviewState, reviewer: Reviewer) -> list[Namesake]:
    ids = [other for other, name in state.names.items() if name.casefold() == reviewer.name.casefold()]
    last_times = {other: max(entry.time for entry in state.log if entry.reviewer_id == other) for other in ids}
    return [Namesake(other, state.label(other), time[:10]) for other, time in last_times.items()]

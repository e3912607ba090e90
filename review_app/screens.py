"""What a tab asks to see, and what it gets."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Literal

from review_app.cards import PairCard, pair_card
from review_app.gallery.listing import Browsing
from review_app.groups import GroupCard, ShownGroup, all_groups, first_shown, group_card
from review_app.state import JUDGED, Filters, ReviewState
from vitmem_data.verdicts.log import not_undone
from vitmem_data.workspace.records import Key, Reviewer, Skip

PAGE = {"pair": 1, "grid": 12}
AHEAD = 3
GROUPS = 8
SHARED_OUT = ("open", "accepted")  # these are work to get through. Anyone may look at a judged or disputed pair


@dataclass(frozen=True)
class Place:
    """Where a tab is. The tab keeps this itself, so it outlasts a reload and a restart of the server."""

    tab: str
    reviewer: Reviewer
    view: Literal["pair", "grid", "groups", "images"] = "pair"
    filters: Filters = field(default_factory=Filters)
    since: int | None = None  # the log's length when the tab started on this list
    with_skipped: bool = False
    with_taken: bool = False  # the pairs on other reviewers' screens
    opened: Sequence[Key] = ()  # shown whatever the filters say
    showing: Sequence[Key] = ()  # these stay, if they are still in the queue
    groups: Sequence[ShownGroup] = ()
    page: int = 0  # of the groups
    browsing: Browsing = field(default_factory=Browsing)


@dataclass(frozen=True)
class Progress:
    judged: int
    open: int
    disputed: int
    contradictions: int


@dataclass(frozen=True)
class PairsScreen:
    pairs: list[PairCard]
    upcoming: list[Key]
    left: int  # under the filters, with the skipped and the taken
    skipped: int
    taken: int
    passed: int  # judged again since the tab started on this list
    since: int


@dataclass(frozen=True)
class GroupsScreen:
    groups: list[GroupCard]
    page: int
    pages: int


def progress(state: ReviewState) -> Progress:
    counts = {status: len(keys) for status, keys in state.having.items()}
    judged = sum(counts[status] for status in (*JUDGED, "disputed"))
    return Progress(judged, counts["open"], counts["disputed"], len(state.contradictions))


def pairs_screen(
    state: ReviewState, place: Place, skips: list[Skip], elsewhere: set[Key], returned: Sequence[Key] = ()
) -> PairsScreen:
    """The front of the queue, after any pairs that were opened or that an undo `returned`.

    The pairs that other reviewers have on screen are `elsewhere`.
    """
    status, size = place.filters.status, PAGE[place.view]
    since = len(state.log) if place.since is None else min(place.since, len(state.log))
    ordered, listed = state.matching(place.filters)
    passed = listed & _judged_since(state, place.reviewer, since) if status in JUDGED else set()
    taken = listed & elsewhere if status in SHARED_OUT else set()
    own_skips = [key for key in _still_skipped(skips, listed, status) if key not in passed]
    skipped = [key for key in own_skips if place.with_taken or key not in taken]
    behind = passed.union(taken, skipped)

    free = [key for key in returned if place.with_taken or key not in taken]
    pinned = [key for key in (*place.opened, *free) if state.status(key)]
    waiting = (key for key in chain((key for key in place.showing if key in listed), ordered) if key not in behind)
    asked_for = [
        *(skipped if place.with_skipped else ()),
        *(sorted(taken.difference(own_skips)) if place.with_taken else ()),
    ]
    front = islice(chain(waiting, asked_for), 2 * size + AHEAD)
    keys = list(dict.fromkeys([*pinned, *front]))
    # A page has one order, so that an undo brings it back as it was.
    page = sorted(keys[:size], key=state.places.__getitem__, reverse=status == "accepted")
    return PairsScreen(
        pairs=[pair_card(state, key) for key in page],
        upcoming=keys[size : size + AHEAD],
        left=len(listed) - len(passed),
        skipped=len(skipped),
        taken=0 if place.with_taken else len(taken),
        passed=len(passed),
        since=since,
    )


def _judged_since(state: ReviewState, reviewer: Reviewer, since: int) -> set[Key]:
    return {entry.key for entry in not_undone(state.log[since:]) if entry.reviewer_id == reviewer.id}


def _still_skipped(skips: list[Skip], listed: set[Key], status: str) -> list[Key]:
    """Those that were skipped longest ago first."""
    of_pairs = {"open": "review", "accepted": "duplicate"}.get(status, status)
    latest_first = dict.fromkeys(skip.key for skip in reversed(skips) if skip.status == of_pairs and skip.key in listed)
    return list(latest_first)[::-1]


def groups_screen(state: ReviewState, place: Place) -> GroupsScreen:
    groups = all_groups(state)
    pages = max(1, -(-len(groups) // GROUPS))
    page = min(place.page, pages - 1)
    shown = place.groups or [first_shown(state, members) for members in groups[page * GROUPS : (page + 1) * GROUPS]]
    return GroupsScreen([group_card(state, group) for group in shown], page, pages)

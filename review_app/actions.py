"""What reviewers do. An action names what it acts on and the state that its reviewer saw, and applies to no other."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from review_app.cards import PairCard, best_file, image_seen, pair_card
from review_app.groups import ties, ties_seen
from review_app.state import ReviewState
from vitmem_data.io.errors import VitmemError, counted
from vitmem_data.verdicts.log import cancelling, exclusion, last_action, new_entry, restoration
from vitmem_data.workspace import Workspace
from vitmem_data.workspace.records import Key, LogEntry, Reviewer, Skip, key_of


@dataclass(frozen=True)
class Mark:
    """What a reviewer says of one pair."""

    key: Key
    seen: str
    verdict: str = ""
    keep: str = ""


@dataclass(frozen=True)
class Judging:
    id: str  # the browser sends an action again until it hears back, and it counts once
    marks: list[Mark]
    settles: bool = False  # whether it replaces the others' verdicts on those of the pairs that are disputed


@dataclass(frozen=True)
class TakingOut:
    """One verdict on every pair that holds an image in its group."""

    id: str
    image: str
    seen: str
    verdict: str


@dataclass(frozen=True)
class Pairing:
    """A verdict on two images that were no pair until now."""

    id: str
    images: list[str]
    verdict: str


@dataclass(frozen=True)
class Excluding:
    id: str
    seen: dict[str, str]  # by the digest of each image
    reason: str


@dataclass(frozen=True)
class Restoring:
    id: str
    seen: dict[str, str]


@dataclass(frozen=True)
class Skipping:
    id: str
    marks: list[Mark]


@dataclass(frozen=True)
class Undoing:
    id: str  # of the action to cancel


Action = Judging | TakingOut | Pairing | Excluding | Restoring | Skipping | Undoing


@dataclass(frozen=True)
class PastAction:
    id: str
    kind: str  # in a word or two, for the button
    description: str
    entries: list[LogEntry]  # none, for a skip
    keys: list[Key]


@dataclass(frozen=True)
class Outcome:
    notice: str = ""
    is_refused: bool = False
    returned: list[Mark] = field(default_factory=list)  # by an undo, as the reviewer had marked them


class OvertakenError(Exception):
    """Another program stored a verdict between our check and our write."""


def undoable(state: ReviewState, reviewer: Reviewer, skips: list[Skip]) -> PastAction | None:
    """The reviewer's last action that still stands, be it verdicts or a skip."""
    if skips and not last_action(state.log[skips[-1].log_length :], reviewer.id):
        keys = [skip.key for skip in skips if skip.action == skips[-1].action]
        return PastAction(skips[-1].action, "skip", f"the skip of {_named(state, keys)}", [], keys)
    if not (entries := last_action(state.log, reviewer.id)):
        return None
    keys = [entry.key for entry in entries]
    is_of_one_kind = len(entries) == 1 or not any(entry.is_on_pair for entry in entries)
    kind = _in_words(entries[0].verdict) if is_of_one_kind else counted(len(entries), "verdict")
    return PastAction(entries[0].action, kind, _described(state, entries), entries, keys)


def perform(ws: Workspace, state: ReviewState, reviewer: Reviewer, action: Action) -> Outcome:
    if isinstance(action, Undoing):
        return _undo(ws, state, reviewer, action)
    if action.id in state.actions:
        return Outcome(f"Saved: {_described(state, [entry for entry in state.log if entry.action == action.id])}.")
    if isinstance(action, TakingOut):
        return _take_out(ws, state, reviewer, action)
    if isinstance(action, Pairing):
        return _pair(ws, state, reviewer, action)
    if isinstance(action, Excluding | Restoring):
        return _exclude_or_restore(ws, state, reviewer, action)
    cards = {mark.key: pair_card(state, mark.key) for mark in action.marks if state.status(mark.key)}
    if changed := [mark.key for mark in action.marks if mark.key not in cards or cards[mark.key].seen != mark.seen]:
        return _refusal(f"{counted(len(changed), 'pair') if len(action.marks) > 1 else 'This pair'} changed")
    if isinstance(action, Skipping):
        ws.skips.add(Skip(reviewer.id, action.id, *key, card.status, len(state.log)) for key, card in cards.items())
        return Outcome(f"Skipped {_named(state, list(cards))}.")
    entries = [_entry(reviewer, action, mark, cards[mark.key]) for mark in action.marks]
    _store(ws, state, entries)
    return Outcome(f"Saved: {_described(state, entries)}.")


def consequences(state: ReviewState, action: Action) -> str:
    """What the verdicts that were just stored did, beyond what their reviewer would expect."""
    if isinstance(action, Excluding):
        return _successors(state, action)
    if not isinstance(action, Judging | TakingOut | Pairing):
        return ""
    keys = [entry.key for entry in state.log if entry.action == action.id and entry.key in state.pairs]
    if disputed := state.having["disputed"].intersection(keys):
        which = "it is" if len(keys) == 1 else f"{len(disputed):,} of them {'is' if len(disputed) == 1 else 'are'}"
        return f" A colleague disagrees, so {which} now under Disputes."
    if any(state.around(key[0]).contradicted.issuperset(key) for key in keys):
        return " Other verdicts contradict this: see Groups."
    if isinstance(action, TakingOut) and keys:
        duplicates = state.around(action.image).decisions.duplicates
        if (parts := len({duplicates[digest] for key in keys for digest in key if digest != action.image})) > 1:
            return f" The others were linked only through it, so they are now {parts:,} groups."
    return ""


def _entry(reviewer: Reviewer, action: Judging, mark: Mark, card: PairCard) -> LogEntry:
    """A survivor that someone chose, and that the screen showed, stays chosen. The build's rules are never stored."""
    if mark.keep and mark.keep not in (*card.choices, card.survivor.digest):
        raise VitmemError("That copy can't be the one that is kept, as it is excluded or another has a score.")
    shown = mark.keep or (card.survivor.digest if card.is_chosen else "")
    settles = action.settles and card.status == "disputed"
    return new_entry(reviewer, action.id, mark.key, mark.verdict, shown if mark.verdict == "duplicate" else "", settles)


def _take_out(ws: Workspace, state: ReviewState, reviewer: Reviewer, action: TakingOut) -> Outcome:
    if action.image not in state.files or ties_seen(state, action.image) != action.seen:
        return _refusal("This image's links changed")
    entries = [new_entry(reviewer, action.id, key, action.verdict) for key in ties(state, action.image)]
    _store(ws, state, entries)
    name = best_file(state, action.image).file
    return Outcome(f"Saved: {_in_words(action.verdict)} for {counted(len(entries), 'link')} of {name}.")


def _pair(ws: Workspace, state: ReviewState, reviewer: Reviewer, action: Pairing) -> Outcome:
    _check_held(ws, key := key_of(*action.images))
    if state.status(key):
        return _refusal("This pair changed")
    _store(ws, state, entries := [new_entry(reviewer, action.id, key, action.verdict)])
    return Outcome(f"Saved: {_described(state, entries)}.")


def _exclude_or_restore(
    ws: Workspace, state: ReviewState, reviewer: Reviewer, action: Excluding | Restoring
) -> Outcome:
    _check_held(ws, action.seen)
    if any(image_seen(state, digest) != seen for digest, seen in action.seen.items()):
        return _refusal("A colleague excluded or restored this image or a copy")
    entries = [
        exclusion(reviewer, action.id, digest, action.reason)
        if isinstance(action, Excluding)
        else restoration(reviewer, action.id, digest, _is_excluded_by_another(state, digest, reviewer))
        for digest in action.seen
    ]
    _store(ws, state, entries)
    return Outcome(f"Saved: {_described(state, entries)}.")


def _is_excluded_by_another(state: ReviewState, digest: str, reviewer: Reviewer) -> bool:
    said = state.around(digest).decisions.image_verdicts.get(digest, [])
    return any(entry.verdict == "exclude" and entry.reviewer_id != reviewer.id for entry in said)


def _successors(state: ReviewState, action: Excluding) -> str:
    survivors = (state.around(digest).group_of(digest)[0] for digest in action.seen if digest in state.files)
    staying = (file for file in survivors if file.digest not in state.around(str(file.digest)).decisions.excluded)
    return f" Its copy {copy.file} is not excluded." if (copy := next(staying, None)) else ""


def _check_held(ws: Workspace, digests: Iterable[str]) -> None:
    if not all(any(file.readable for file in ws.sources.files_with(digest)) for digest in digests):
        raise VitmemError("That image is no longer in the workspace.")


def _undo(ws: Workspace, state: ReviewState, reviewer: Reviewer, action: Undoing) -> Outcome:
    last = undoable(state, reviewer, ws.skips.of(reviewer.id))
    if not last or last.id != action.id:
        return Outcome("Nothing more was undone: that was no longer your last action. The button names it now.", True)
    if last.entries:
        _store(ws, state, cancelling(last.entries))
    else:
        ws.skips.remove(reviewer.id, last.id)
    marks = [Mark(entry.key, "", entry.verdict, entry.keep) for entry in last.entries]
    return Outcome(f"Undid {last.description}.", returned=marks or [Mark(key, "") for key in last.keys])


def _store(ws: Workspace, state: ReviewState, entries: list[LogEntry]) -> None:
    if not ws.verdicts.append(entries, after=len(state.log)):
        raise OvertakenError


def _refusal(change: str) -> Outcome:
    return Outcome(f"Not saved. {change} while you were looking. Check the new state, and decide again.", True)


def _in_words(verdict: str) -> str:
    return verdict.replace("_", " ")


def _described(state: ReviewState, entries: list[LogEntry]) -> str:
    verdicts = {entry.verdict for entry in entries}
    said = f"“{_in_words(verdicts.pop())}”" if len(verdicts) == 1 else "the verdicts"
    return f"{said} on {_named(state, [entry.key for entry in entries])}"


def _named(state: ReviewState, keys: list[Key]) -> str:
    if len(keys) != 1:
        return counted(len(keys), "pair" if any(a != b for a, b in keys) else "image")
    digests = (pair.a, pair.b) if (pair := state.pairs.get(keys[0])) else dict.fromkeys(keys[0])
    return " and ".join(state.name_of(digest).rpartition("/")[2] for digest in digests)

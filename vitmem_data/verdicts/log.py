"""People's verdicts: a log that only grows, keyed by image content."""

import uuid
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, get_args

from vitmem_data.io.errors import VitmemError
from vitmem_data.io.files import short_hash
from vitmem_data.workspace import Workspace
from vitmem_data.workspace.records import Key, LogEntry, Reviewer, key_of

Verdict = Literal["duplicate", "same_scene", "different"]
VERDICTS = get_args(Verdict)
IMAGE_VERDICTS = ("exclude", "restore")
LONGEST_REASON = 200


def reviewer_id(origin: str) -> str:
    """The letter stops a spreadsheet from seeing a number, as it does in an action's name."""
    return f"r{short_hash(origin)}"


def new_entry(
    reviewer: Reviewer, action: str, key: Key, verdict: str, keep: str = "", settles: bool = False
) -> LogEntry:
    """It gets its time when it is stored."""
    if verdict not in VERDICTS:
        raise VitmemError(f"{verdict} is no verdict. Use one of {', '.join(VERDICTS)}.")
    if key[0] == key[1]:
        raise VitmemError("A pair needs two images. These are the same bytes, of which a build keeps one anyway.")
    return LogEntry("", reviewer.name, verdict, *key, keep, settles, action, reviewer.id)


def exclusion(reviewer: Reviewer, action: str, digest: str, reason: str) -> LogEntry:
    if not 0 < len(reason := " ".join(reason.split())) <= LONGEST_REASON:
        raise VitmemError(f"Give a reason for the exclusion, in at most {LONGEST_REASON} characters.")
    return LogEntry("", reviewer.name, "exclude", digest, digest, "", False, action, reviewer.id, reason)


def restoration(reviewer: Reviewer, action: str, digest: str, settles: bool) -> LogEntry:
    """Unless it `settles`, it lifts only the reviewer's own exclusion."""
    return LogEntry("", reviewer.name, "restore", digest, digest, "", settles, action, reviewer.id)


def record(
    ws: Workspace, verdicts: Iterable[tuple[str, str, Verdict]], reviewer: str, *, keep: str = "", settles: bool = False
) -> None:
    """Store a script's verdicts on pairs of digests as one action. Here, a name is one reviewer."""
    person, action = _scripted(reviewer)
    ws.verdicts.append([new_entry(person, action, key_of(a, b), verdict, keep, settles) for a, b, verdict in verdicts])


def exclude(ws: Workspace, digests: Iterable[str], reason: str, reviewer: str) -> None:
    """Store a script's exclusions as one action."""
    person, action = _scripted(reviewer)
    ws.verdicts.append([exclusion(person, action, digest, reason) for digest in digests])


def _scripted(reviewer: str) -> tuple[Reviewer, str]:
    return Reviewer(reviewer, reviewer_id(reviewer)), f"v{uuid.uuid4().hex[:15]}"


def undo(ws: Workspace, reviewer: str) -> list[Key]:
    """Cancel the last action that a script stored under this name, and give its pairs."""
    entries = last_action(ws.verdicts.log(), reviewer_id(reviewer))
    ws.verdicts.append(cancelling(entries))
    return [entry.key for entry in entries]


def cancelling(entries: Iterable[LogEntry]) -> list[LogEntry]:
    return [entry._replace(verdict="undo") for entry in entries]


def handed_on(log: Iterable[LogEntry], successors: Mapping[str, str]) -> list[LogEntry]:
    """The entries about some images, as if they had been given on their successors."""
    entries = []
    for entry in log:
        a, b = key_of(*(successors.get(digest, digest) for digest in entry.key))
        if (a, b) != entry.key and (a != b) == entry.is_on_pair:
            entries.append(entry._replace(a=a, b=b, keep=successors.get(entry.keep, entry.keep)))
    return entries


def not_undone(log: Sequence[LogEntry]) -> list[LogEntry]:
    undone = {(entry.action, entry.a, entry.b) for entry in log if entry.verdict == "undo"}
    return [entry for entry in log if (entry.action, entry.a, entry.b) not in undone]


def last_action(log: Iterable[LogEntry], reviewer_id: str) -> list[LogEntry]:
    """The entries of the last action that the reviewer hasn't undone."""
    own = not_undone([entry for entry in log if entry.reviewer_id == reviewer_id])
    last = own[-1].action if own else None
    return [entry for entry in own if entry.action == last]


def standing(log: Iterable[LogEntry]) -> dict[Key, dict[str, LogEntry]]:
    """Each reviewer's present verdict on each pair or image, by their id, the latest last."""
    verdicts: dict[Key, dict[str, LogEntry]] = {}
    for entry in not_undone(sorted(log)):
        others = {} if entry.settles else verdicts.get(entry.key, {})
        others.pop(entry.reviewer_id, None)
        verdicts[entry.key] = others | {entry.reviewer_id: entry}
    return verdicts

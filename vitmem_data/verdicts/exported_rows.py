"""Reading a file of verdicts, which may have been through a spreadsheet or an editor."""

from collections import defaultdict
from datetime import UTC, datetime
from operator import attrgetter

from vitmem_data.io.cells import GivenTable
from vitmem_data.io.errors import VitmemError
from vitmem_data.io.files import DIGEST, short_hash
from vitmem_data.io.tables import Table, as_number, read_table
from vitmem_data.verdicts.log import IMAGE_VERDICTS, LONGEST_REASON, VERDICTS, reviewer_id
from vitmem_data.workspace.records import LogEntry, key_of
from vitmem_data.workspace.verdict_store import time_after, time_stamp

REQUIRED, OPTIONAL = LogEntry._fields[:-2], LogEntry._fields[-2:]  # files from earlier versions lack the last two
NAME_COLUMNS = ("image_a", "image_b")
TRUTH = {"true": "1", "false": "0", "": "0"}


def read_exported(path: GivenTable) -> Table:
    return read_table(path, REQUIRED, [*OPTIONAL, *NAME_COLUMNS])


def entries_of(table: Table, log: list[LogEntry]) -> list[LogEntry]:
    """One for each row, as it would join `log`."""
    entries = []
    for row, *cells in zip(table.row_numbers, *map(table.text, LogEntry._fields), strict=True):
        try:
            entries.append(_parsed(LogEntry(*cells)))
        except ValueError as error:
            raise VitmemError(
                f"{table.name}, row {row}: {error}. Correct the row, or export the verdicts again."
            ) from error
    now = time_after(max((entry.time for entry in (*log, *entries)), default=None))
    return [entry if entry.action else _as_new(entry, now) for entry in _with_reviewers(entries, log)]


def _parsed(cells: LogEntry) -> LogEntry:
    a, b = key_of(cells.a.lower(), (cells.b or cells.a).lower())
    verdict, keep, settles = cells.verdict.lower().replace(" ", "_"), cells.keep.lower(), str(cells.settles).lower()
    if verdict not in (*VERDICTS, *IMAGE_VERDICTS, "undo"):
        raise ValueError(f"{cells.verdict!r} is no verdict")
    if verdict == "undo" and not cells.action:
        raise ValueError("an undo needs the action that it cancels")
    is_digests = DIGEST.fullmatch(a) and DIGEST.fullmatch(b)
    if verdict in IMAGE_VERDICTS and not (is_digests and a == b):
        raise ValueError(f"to {verdict} an image, a must be its SHA-256, and b the same or empty")
    if not is_digests or (a == b and verdict in VERDICTS):
        raise ValueError("a and b must be the SHA-256 of two images")
    reason = " ".join(cells.reason.split()) if a == b else ""  # beside a pair, it is a note of the user's
    if verdict == "exclude" and not 0 < len(reason) <= LONGEST_REASON:
        raise ValueError(f"an exclusion needs a reason of at most {LONGEST_REASON} characters")
    if keep and not DIGEST.fullmatch(keep):
        raise ValueError("keep must be empty, or the SHA-256 of the image to keep")
    if (number := as_number(TRUTH.get(settles, settles))) not in (0, 1):
        raise ValueError("settles must be 0 or 1")
    time = datetime.fromisoformat(cells.time)
    stamp = time_stamp(time if time.tzinfo else time.replace(tzinfo=UTC))
    return cells._replace(time=stamp, verdict=verdict, a=a, b=b, keep=keep, settles=int(number == 1), reason=reason)


def _with_reviewers(entries: list[LogEntry], log: list[LogEntry]) -> list[LogEntry]:
    """A reviewer whom the log knows keeps their name, however the file spells it.

    Rows without an id are told apart by name within the file, and from people outside it by the actions that they made.
    """
    id_of_action = {entry.action: entry.reviewer_id for entry in log}
    actions = defaultdict(list)
    for entry in sorted(entries, key=attrgetter("time", "action")):
        if entry.action and not entry.reviewer_id:
            actions[entry.reviewer].append(entry.action)
    id_of_name = {
        name: next(filter(None, map(id_of_action.get, own)), reviewer_id(own[0])) for name, own in actions.items()
    }
    names = {entry.reviewer_id: entry.reviewer for entry in log}
    identified = []
    for entry in entries:
        person = entry.reviewer_id or id_of_name.get(entry.reviewer) or reviewer_id(entry.reviewer)
        identified.append(entry._replace(reviewer=names.get(person, entry.reviewer), reviewer_id=person))
    return identified


def _as_new(entry: LogEntry, now: str) -> LogEntry:
    """Its action is named after the row, so that a second import adds nothing."""
    said = entry.key, entry.verdict, entry.keep, entry.settles, entry.reason
    action = f"v{short_hash(entry.time, entry.reviewer_id, *said)}"
    return entry._replace(time=now, action=action)


def check_unedited(table: Table, entries: list[LogEntry], log: list[LogEntry]) -> None:
    """Refuse a second version of what a reviewer said at one moment, as nothing tells which of the two is meant."""
    stored = set(log)
    undos_first = sorted(log, key=lambda entry: entry.verdict != "undo")
    versions = {moment: (entry, "the workspace") for entry in undos_first for moment in _moments(entry)}
    for row, entry in zip(table.row_numbers, entries, strict=True):
        if entry.verdict == "undo" or entry in stored:
            continue
        for moment in _moments(entry):
            other, place = versions.setdefault(moment, (entry, f"row {row}"))
            for column in ("verdict", "keep", "settles", "reason"):
                if (new := getattr(entry, column)) != (old := getattr(other, column)):
                    raise VitmemError(
                        f"{table.name}, row {row}: its {column} is {new or 'none'}, but {place} has {old or 'none'} "
                        f"for that entry of {other.reviewer}. Nothing was imported. To store the row as a new "
                        "verdict, empty its action. Otherwise delete the row."
                    )


def _moments(entry: LogEntry) -> list[tuple[object, ...]]:
    """The ways in which two rows claim to be the same entry. An undo shares its action with what it cancels."""
    by_time = entry.key, entry.reviewer_id, entry.time
    return [by_time] if entry.verdict == "undo" else [by_time, (entry.key, entry.action)]

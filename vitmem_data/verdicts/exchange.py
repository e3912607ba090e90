"""Verdicts as a CSV file that a lab can keep in git."""

import os
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from vitmem_data.io.cells import GivenTable
from vitmem_data.io.csv_writer import csv_path, stream_csv
from vitmem_data.io.errors import VitmemError, counted, some
from vitmem_data.io.files import StrPath
from vitmem_data.io.outputs import Outputs
from vitmem_data.io.ownership import Records
from vitmem_data.verdicts.exported_rows import (
    NAME_COLUMNS,
    OPTIONAL,
    REQUIRED,
    check_unedited,
    entries_of,
    read_exported,
)
from vitmem_data.verdicts.pair_list import update_pairs
from vitmem_data.workspace import Workspace, open_workspace
from vitmem_data.workspace.records import LogEntry


class Imported(NamedTuple):
    added: int
    waiting: int  # entries about images that the workspace doesn't have yet


def export_verdicts(workspace: StrPath, path: StrPath) -> int:
    """Write the whole log, oldest first, so that in git a new verdict is a new line. Gives its length."""
    ws = open_workspace(workspace)
    log = sorted(ws.verdicts.log())
    if os.path.isfile(path) and os.stat(path).st_size:
        _check_replaceable(path, log, ws)
        Records((real := Path(path).resolve()).parent).adopt(real, "verdicts")
    names = {entry.digest: f"{entry.source}/{entry.file}" for entry in reversed(ws.sources.paired_entries())}
    columns, count = [*REQUIRED, *NAME_COLUMNS, *OPTIONAL], len(REQUIRED)
    rows = [(*entry[:count], names.get(entry.a), names.get(entry.b), *entry[count:]) for entry in log]
    # Without the byte order mark, Excel takes the file for its local code page and garbles accented names.
    with (
        Outputs("verdicts", [csv_path(path)]) as outputs,
        outputs.draft(path).open("w", encoding="utf-8-sig", errors="surrogateescape", newline="") as stream,
    ):
        stream_csv(stream, columns, rows)
    return len(log)


def _check_replaceable(path: StrPath, log: list[LogEntry], ws: Workspace) -> None:
    """A colleague's export may come through git. It may go only if the workspace holds all that is in it."""
    try:
        table = read_exported(path)
        entries = entries_of(table, log)
    except VitmemError as error:
        raise VitmemError(f"{path} exists, and is not a file of verdicts. Name another, or delete it.") from error
    has_notes = any(reason and entry.is_on_pair for reason, entry in zip(table.text("reason"), entries, strict=True))
    if own := [*table.others, *["reason"] * has_notes]:
        raise VitmemError(f"{path} has columns that an export would lose: {some(own)}. Name another file.")
    identity = attrgetter("action", "a", "b", "verdict", "keep", "settles", "reason")
    if lacking := {*map(identity, entries)} - {*map(identity, log)}:
        raise VitmemError(
            f"{path} holds {counted(len(lacking), 'verdict')} that {ws.folder} lacks. Import it first, or name another."
        )


def import_verdicts(workspace: StrPath, path: GivenTable) -> Imported:
    """Merge an exported log. A row without an action is a new verdict."""
    ws, table = open_workspace(workspace), read_exported(path)
    log = ws.verdicts.log()
    entries = entries_of(table, log)
    check_unedited(table, entries, log)
    added = ws.verdicts.merge(sorted(entries))
    update_pairs(ws)
    held = {entry.digest for entry in ws.sources.paired_entries() if entry.readable}
    return Imported(added, sum(entry.a not in held or entry.b not in held for entry in entries))

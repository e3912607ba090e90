"""Bringing a workspace's record of its files up to date with the disk."""

import os
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from vitmem_data.io.errors import VitmemError, command_line, mention, some
from vitmem_data.io.scales import UNNAMED
from vitmem_data.io.scanning import Contents, Skipped, scan
from vitmem_data.sources.download import Download
from vitmem_data.sources.listing import ScoreTable, read_published_source, with_table
from vitmem_data.sources.score_tables import edited_tables
from vitmem_data.sources.storing import store
from vitmem_data.sources.survey import folder_locations, identify, survey
from vitmem_data.workspace import Workspace
from vitmem_data.workspace.records import Entry, Source


class Inventory(NamedTuple):
    entries: list[Entry]
    other_files: list[Skipped]  # in the sources' folders


def take_inventory(ws: Workspace) -> Inventory:
    """Take in added, renamed, changed and removed files, and edited score tables."""
    inventory, sources = Inventory([], []), ws.sources.all()
    for source in sources.values():
        stored = ws.sources.entries(source.name)
        _check_folder(ws, source, stored)
        contents = scan(source.root) if source.kind == "folder" else Contents("", [], [])
        paths = contents.files
        if edited := edited_tables(source, sources):
            edition = ws.sources.edition()
            entries = _read_again(ws, source, stored, paths)
            if ws.sources.edition() != edition:
                mention(f"Took the changes in {some(edited, 1)} into {source.name}.")
        else:
            entries = survey(ws, source, stored, paths)
            if entries is not stored or ws.sources.has_moved(source.name):
                store(ws, source, stored, entries)
        inventory.entries.extend(entries)
        inventory.other_files.extend(contents.without_image())
    return inventory


def _check_folder(ws: Workspace, source: Source, stored: list[Entry]) -> None:
    if not source.root.is_dir() and (source.kind == "folder" or any(entry.path for entry in stored)):
        pointing = command_line("vitmem", "ingest", source.kind, "PATH", "--name", source.name, "-w", ws.folder)
        forgetting = command_line("vitmem", "remove", source.name, "-w", ws.folder)
        raise VitmemError(
            f"{source.root}, the folder of {source.name}, is gone. Point to its new place with `{pointing}`, "
            f"or forget it with `{forgetting}`."
        )


def _read_again(ws: Workspace, source: Source, stored: list[Entry], paths: list[str]) -> list[Entry]:
    if source.kind != "folder":
        return read_published_source(ws, source, Download(source.origin))
    [path] = source.tables
    scales = {entry.details.scale for entry in stored if entry.mem is not None} - {UNNAMED}
    table = ScoreTable.read(path, source.column, earlier_scale=scales.pop() if len(scales) == 1 else "")
    files = identify(ws, folder_locations(source.root, paths), stored)
    entries = with_table(source, table, files, stored, afresh=False)
    store(ws, source._replace(tables=table.files), stored, entries)
    return entries


def distinct_files(entries: Iterable[Entry]) -> tuple[dict[str, list[Entry]], list[Skipped]]:
    """The readable files with each content, and the rows that are unreadable or only another path to one of them."""
    by_digest: dict[str, list[Entry]] = defaultdict(list)
    skipped = []
    for entry in entries:
        if entry.digest and not entry.problem:
            by_digest[entry.digest].append(entry)
        elif entry.location:
            skipped.append(Skipped(entry.location, entry.problem or "not read yet"))
    for digest, copies in by_digest.items():
        if len(copies) > 1:
            by_digest[digest], further_paths = _without_further_paths(copies)
            skipped += further_paths
    return dict(by_digest), skipped


def _without_further_paths(copies: list[Entry]) -> tuple[list[Entry], list[Skipped]]:
    """Links and overlapping sources lead to one file by several paths, which share its stamp."""
    paths_by_file = defaultdict(list)
    for entry in copies:
        paths_by_file[entry.stamp].append(entry)
    files, further_paths = [], []
    for paths in paths_by_file.values():
        real = min(paths, key=lambda entry: os.path.islink(str(entry.location))) if len(paths) > 1 else paths[0]
        files.append(real)
        further_paths += [
            Skipped(str(entry.location), f"the same file as {real.location}")
            for entry in paths
            if entry.location != real.location
        ]
    return files, further_paths

"""A source's rows as its files are now. Nothing here changes the workspace."""

import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from pathlib import Path

from vitmem_data.io.errors import VitmemError, some
from vitmem_data.io.files import is_image, stamp
from vitmem_data.io.rows import Row
from vitmem_data.io.scanning import list_files
from vitmem_data.sources.digests import Digests, read_digests
from vitmem_data.sources.folders import Folder
from vitmem_data.sources.following import Link, follow
from vitmem_data.sources.joining import join
from vitmem_data.workspace import Workspace
from vitmem_data.workspace.records import Entry, Source


def survey(ws: Workspace, source: Source, stored: list[Entry], paths: list[str] | None = None) -> list[Entry]:
    """Gives `stored` itself if no file has been touched. `paths` are those below the root, if they are known."""
    held = {entry.path: entry for entry in stored if entry.path}
    if source.kind == "folder":
        paths = list_files(source.root) if paths is None and source.root.is_dir() else paths or []
        locations = folder_locations(source.root, paths)
    else:
        locations = {path: str(entry.location) for path, entry in held.items()}
    stamps = {path: stamp(location) for path, location in locations.items()}
    if stamps == {path: entry.stamp for path, entry in held.items()}:
        return stored
    return with_stored_listings(source, identify(ws, locations, stored, stamps), stored)


def with_stored_listings(source: Source, files: Mapping[str, Entry], stored: list[Entry]) -> list[Entry]:
    """A source's rows when its files have changed and its table hasn't."""
    listed = [entry for entry in stored if entry.listing]
    if source.kind == "folder":
        rows = [Row(entry.listing.name) for entry in listed if entry.listing]
        table_folder = next((table.parent for table in source.tables), None)
        matches = join(
            rows, [folder_of(source, files)], digests_of(files.values()), table_folder=table_folder, quiet=True
        )
        names = [match.image and match.image.name for match in matches]
    else:
        names = [entry.path for entry in listed]
    links = [
        Link(entry.listing._replace(digest=None), files.get(name or ""))
        for entry, name in zip(listed, names, strict=True)
        if entry.listing
    ]
    follow(links, list(files.values()), stored, afresh=False)
    return entries_of(source, links, files.values())


def folder_of(source: Source, files: Mapping[str, Entry]) -> Folder:
    return Folder(source.root, {path: str(file.location) for path, file in files.items()}, source.name)


def folder_locations(root: Path, paths: Iterable[str]) -> dict[str, str]:
    start = f"{root}{os.sep}"
    locations = {path: start + path for path in paths if is_image(path)}
    if unnamable := [ascii(path) for path in locations if not path.isascii() and not _is_text(path)]:
        raise VitmemError(f"{root} has file names that are not UTF-8: {some(unnamable)}. Rename them.")
    return locations


def _is_text(name: str) -> bool:
    return name.encode(errors="replace").decode() == name


def identify(
    ws: Workspace, locations: Mapping[str, str], known: Sequence[Entry], stamps: Mapping[str, str] | None = None
) -> dict[str, Entry]:
    """By its path, each file with its digest and with what the finder has learned about it, but in no source yet.

    Only files that differ from the `known` ones are read.
    """
    stamps = stamps or {path: stamp(location) for path, location in locations.items()}
    untouched = {(entry.path, entry.stamp): entry for entry in known if entry.digest}
    unread = [path for path in locations if (path, stamps[path]) not in untouched]
    digests = dict(zip(unread, read_digests([locations[path] for path in unread], ws.cache), strict=True))
    examined = {entry.digest: entry for entry in known if entry.digest and entry.stamp} if unread else {}
    files = {}
    for path, location in locations.items():
        digest, file = digests.get(path), Entry("", path, None, path, location, stamps[path])
        if isinstance(digest, OSError):
            files[path] = file._replace(problem=digest.strerror)
        elif same := (examined.get(digest) if digest else untouched[path, stamps[path]]):
            files[path] = file._replace(
                digest=same.digest, width=same.width, height=same.height, problem=same.problem, original=same.original
            )
        else:
            files[path] = file._replace(digest=digest)
    return files


def digests_of(entries: Iterable[Entry]) -> Digests:
    digests = Digests()
    for entry in entries:
        if entry.location:
            digests.know(entry.location, entry.digest)
    return digests


def entries_of(source: Source, links: Sequence[Link], files: Iterable[Entry]) -> list[Entry]:
    """A folder has a row for each image and each score. A published source has its table's rows, under their names."""
    entries = {}
    if source.kind == "folder":
        listings = {link.file.location: link.listing for link in links if link.file}
        entries = {file.file: Entry(source.name, file.file, listings.get(file.location), *file[3:]) for file in files}
    for link in links:
        name = link.listing.name
        if not link.file:
            free = next(file for file in _names_after(name) if file not in entries)
            entries[free] = Entry(source.name, free, link.listing)
        elif source.kind != "folder":
            entries[name] = Entry(source.name, name, link.listing, *link.file[3:])
    return [entries[file] for file in sorted(entries)]


def _names_after(name: str) -> Iterable[str]:
    """A row without an image needs another name if a different image has taken its own."""
    yield name
    yield from (f"{name} ({number})" for number in count(2))

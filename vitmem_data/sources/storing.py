"""Storing a source's new rows, and telling the user what became of its scores."""

from vitmem_data.io.errors import counted, mention, some
from vitmem_data.sources.names import base_name
from vitmem_data.workspace import Workspace
from vitmem_data.workspace.records import Entry, Source


def store(ws: Workspace, source: Source, earlier: list[Entry], entries: list[Entry]) -> None:
    ws.sides.hand_on(successors := _successors(earlier, entries))
    ws.verdicts.note_replaced(successors)
    ws.sources.save(source, earlier, entries)
    paths = {entry.listing.name: entry.path for entry in earlier if entry.listing and entry.path}
    renamed = [
        f"{entry.listing.name} is now {entry.path}"
        for entry in entries
        if entry.listing
        and entry.mem is not None
        and entry.path
        and not entry.original
        and _name(paths.get(entry.listing.name) or entry.path) != _name(entry.path) != _name(entry.listing.name)
    ]
    if renamed:
        mention(
            f"The scores of {counted(len(renamed), 'renamed image')} in {source.name} stay with their content: "
            f"{some(renamed)}. To go by the present names, remove the source and ingest it again."
        )


def _name(path: str) -> str:
    return base_name(path).partition(".")[0]


def _successors(earlier: list[Entry], entries: list[Entry]) -> dict[str, str]:
    """By the digest of an image that is gone, that of the new one in its row, such as a crop's original."""
    before, now = ({entry.digest for entry in rows} for rows in (earlier, entries))
    if before <= now:
        return {}
    new = [entry for entry in entries if entry.digest and entry.digest not in before]
    by_file = {entry.file: entry for entry in new}
    by_listing = {entry.listing.name: entry for entry in new if entry.listing}
    successors = {}
    for entry in earlier:
        digest = entry.digest or (entry.listing and entry.listing.digest)
        successor = (entry.listing and by_listing.get(entry.listing.name)) or by_file.get(entry.file)
        if digest and digest not in now and successor:
            successors[digest] = str(successor.digest)
    return successors

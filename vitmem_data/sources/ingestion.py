"""Adding sources to a workspace."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import get_args

from vitmem_data.io.cells import GivenTable
from vitmem_data.io.errors import VitmemError, mention, some
from vitmem_data.io.files import StrPath
from vitmem_data.io.scales import PRESUMED, scale_named
from vitmem_data.sources.download import Download
from vitmem_data.sources.folders import files_below
from vitmem_data.sources.listing import ScoreTable, read_published_source, with_table
from vitmem_data.sources.names import PUBLISHED_NAMES, folded
from vitmem_data.sources.readers import MEMCAT_SCORES
from vitmem_data.sources.recognition import source_name
from vitmem_data.sources.score_tables import moved_along, release_table
from vitmem_data.sources.storing import store
from vitmem_data.sources.survey import folder_locations, identify, with_stored_listings
from vitmem_data.workspace import Workspace, open_workspace
from vitmem_data.workspace.records import Entry, Kind, Source


@dataclass(frozen=True)
class Ingested:
    source: str
    rows: int
    missing: list[str] = field(repr=False)  # rows without an image
    unscored: int
    originals: int | None = None  # crops swapped for SUN originals
    usable: int = 0  # rows with both an image and a score
    column: str | None = None  # the header of the scores in the table that was given
    scale: str = PRESUMED

    @classmethod
    def of(cls, source: Source, entries: list[Entry], column: str | None = None) -> "Ingested":
        return cls(
            source.name,
            rows=len(entries),
            missing=[entry.file for entry in entries if not entry.path],
            unscored=sum(entry.mem is None for entry in entries),
            originals=sum(entry.original for entry in entries) if source.originals else None,
            usable=sum(entry.mem is not None for entry in entries if entry.path),
            column=column,
            scale=next((entry.details.scale for entry in entries if entry.mem is not None), PRESUMED),
        )


def ingest(
    kind: Kind,
    path: StrPath,
    workspace: StrPath,
    *,
    scores: GivenTable | None = None,
    column: str | None = None,
    scale: str | None = None,
    name: str | None = None,
    originals: StrPath | None = None,
) -> Ingested:
    """Add a source, or bring it up to date, also after it has moved. Its files are only read."""
    if kind not in get_args(Kind):
        raise VitmemError(f"There is no kind of source named {kind}. Use one of {', '.join(get_args(Kind))}.")
    if scores is not None and kind != "folder":
        raise VitmemError(f"{kind} brings its own scores. To use others, ingest the images as a folder.")
    if kind == "memcat":
        column = _memcat_column(column, scale)
    elif (column or scale) and scores is None:
        raise VitmemError("--column and --scale are about a table of yours. Name that with --scores.")
    if originals and kind not in ("cvpr2011", "figrim"):
        raise VitmemError(f"Only cvpr2011 and figrim are crops of SUN photos. Ingest {kind} without originals.")
    root = Path(path).resolve()
    if kind == "folder":
        return _ingest_folder(root, workspace, scores, column, scale, name)
    download = Download(root)
    ws = open_workspace(workspace, create=True)
    with ws.exclusive():
        name = name or PUBLISHED_NAMES.get(kind, kind)
        earlier = _earlier_source(ws, name, kind)
        extracted = ws.folder / "extracted" / folded(name).replace("/", "_")
        source = Source(name, kind, extracted if kind == "cvpr2011" else root, origin=root)
        source = source._replace(column=column or (earlier and earlier.column))
        source = source._replace(originals=Path(originals).resolve() if originals else earlier and earlier.originals)
        return Ingested.of(source, read_published_source(ws, source, download))


def remove(source: str, workspace: StrPath) -> int:
    """Forget a source, and give its number of rows. Its files, its verdicts and its images' sides of splits stay."""
    ws = open_workspace(workspace)
    with ws.exclusive():
        known = ws.sources.kinds()
        name = source if source in known else PUBLISHED_NAMES.get(source, source)
        if name not in known:
            raise VitmemError(f"{ws.folder} has no source named {source}. It has {some(known, 20) or 'none'}.")
        return ws.sources.remove(name)


def _memcat_column(column: str | None, scale: str | None) -> str | None:
    chosen = MEMCAT_SCORES.get(scale_named(scale), scale) if scale else column
    if chosen not in (None, *MEMCAT_SCORES.values()):
        raise VitmemError(f"MemCat has no scores named {chosen}. Choose --scale {' or '.join(MEMCAT_SCORES)}.")
    return chosen


def _earlier_source(ws: Workspace, name: str, kind: Kind) -> Source | None:
    earlier = ws.sources.all().get(name)
    if earlier and earlier.kind != kind:
        raise VitmemError(f"{ws.folder} has a {earlier.kind} source named {name}. Give this one another --name.")
    return earlier


def _ingest_folder(
    root: Path, workspace: StrPath, scores: GivenTable | None, column: str | None, scale: str | None, name: str | None
) -> Ingested:
    locations = folder_locations(root, files_below(root))
    if not locations:
        raise VitmemError(f"{root} holds no images. Name a folder with JPEG, PNG, WebP, TIFF, HEIC or similar files.")
    table = None if scores is None else ScoreTable.read(scores, column, scale)
    ws = open_workspace(workspace, create=True)
    with ws.exclusive():
        sources = ws.sources.all()
        stored = {other: ws.sources.entries(other) for other, source in sources.items() if source.kind == "folder"}
        files = identify(ws, locations, [entry for entries in stored.values() for entry in entries])
        name = name or source_name(ws, root, {file.digest for file in files.values() if file.digest}, stored)
        earlier = _earlier_source(ws, name, "folder")
        source, before = Source(name, "folder", root, origin=root), stored.get(name, [])
        if table:
            source = source._replace(tables=table.files, column=column)
            entries = with_table(source, table, files, before, afresh=True)
            for path in table.files:
                release_table(ws, path, name)
        else:
            source = source._replace(tables=moved_along(earlier, root), column=earlier.column) if earlier else source
            entries = with_stored_listings(source, files, before)
        _mention_overlaps(source, sources)
        store(ws, source, before, entries)
    return Ingested.of(source, entries, table and table.column)


def _mention_overlaps(source: Source, sources: Mapping[str, Source]) -> None:
    for other in sources.values() if source.name not in sources else ():
        if other.kind == "folder" and (
            source.root.is_relative_to(other.root) or other.root.is_relative_to(source.root)
        ):
            mention(f"{source.name} shares files with the source {other.name}. To keep one only, see vitmem remove.")

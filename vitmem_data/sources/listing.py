"""Reading a source's table, and joining its rows to the source's files."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, Self

from vitmem_data.io.cells import GivenTable, table_path
from vitmem_data.io.errors import VitmemError, some
from vitmem_data.io.rows import Row, read_score_table, scored_rows
from vitmem_data.sources.digests import Digests
from vitmem_data.sources.download import Download
from vitmem_data.sources.folders import Folder
from vitmem_data.sources.following import Link, follow
from vitmem_data.sources.joining import ImageFile, beyond_doubt, join
from vitmem_data.sources.names import source_word, sun_name
from vitmem_data.sources.readers import read_download
from vitmem_data.sources.score_tables import as_they_are
from vitmem_data.sources.storing import store
from vitmem_data.sources.survey import digests_of, entries_of, folder_of, identify
from vitmem_data.workspace import Workspace
from vitmem_data.workspace.records import Entry, Listing, Source


class ScoreTable(NamedTuple):
    """The scores for a folder."""

    name: str
    rows: list[Row]
    column: str
    files: dict[Path, str]  # the file with its digest, or nothing for a DataFrame

    @classmethod
    def read(cls, given: GivenTable, column: str | None, scale: str | None = None, earlier_scale: str = "") -> Self:
        table, path = read_score_table(given, column), table_path(given)
        rows = scored_rows(table, scale, earlier_scale=earlier_scale)
        return cls(table.name, rows, table.headers["mem"], as_they_are([path] if path else []))


def with_table(
    source: Source, table: ScoreTable, files: Mapping[str, Entry], earlier: list[Entry], *, afresh: bool
) -> list[Entry]:
    """A folder's rows under a new or edited table."""
    table_folder = next((path.parent for path in table.files), None)
    matches = join(table.rows, [folder_of(source, files)], digests_of(files.values()), table_folder=table_folder)
    links = []
    first_rows: dict[str | None, Row] = {}
    for row, name, match in zip(table.rows, _listed_names(table.rows), matches, strict=True):
        file = match.image and files[match.image.name]
        first = first_rows.setdefault(file.path if file and not row.digest else name, row)
        if first.mem != row.mem:
            raise VitmemError(
                f"{table.name}, row {row.number}: {row.file} has another score in row {first.number}. "
                "Keep one of the rows."
            )
        if first is row:
            links.append((Link(Listing(name, row.mem, row.details.to_json(), row.digest or None), file), match))
    follow([link for link, _ in links], list(files.values()), earlier, afresh=afresh)
    for link, match in links:
        if match.doubt and not link.file:
            raise VitmemError(f"{table.name}: {match.doubt}")
    if not any(link.file for link, _ in links):
        cause = "has the bytes that its sha256 column gives" if any(match.changed for match in matches) else "is"
        raise VitmemError(
            f"{table.name} names {some(row.file for row in table.rows)}, and none of them {cause} in {source.root}. "
            "Check the folder and the table."
        )
    return entries_of(source, [link for link, _ in links], files.values())


def _listed_names(rows: list[Row]) -> list[str]:
    """One for each row. Where a table has several sources, a row's source is like a folder in front of its name."""
    has_several = len({source_word(row.source) for row in rows}) > 1
    names = [f"{row.source}/{row.file}" if has_several and row.source else row.file for row in rows]
    times = Counter(names)
    return [row.path if row.path and times[name] > 1 else name for row, name in zip(rows, names, strict=True)]


def read_published_source(ws: Workspace, source: Source, download: Download) -> list[Entry]:
    """Read a published data set, store it, and give its rows."""
    rows, folder = read_download(source.kind, download, source.root, source.column)
    originals = _originals(source, rows)
    crops = _images_of(
        [row if not original else Row("") for row, original in zip(rows, originals, strict=True)], folder
    )
    images = [original or crop for original, crop in zip(originals, crops, strict=True)]
    earlier = ws.sources.entries(source.name)
    files = identify(ws, {image.name: image.location for image in images if image}, earlier)
    for image, original in zip(images, originals, strict=True):
        if image:
            files[image.name] = files[image.name]._replace(original=bool(original))
    links = [
        Link(Listing(row.file, row.mem, row.details.to_json()), image and files[image.name])
        for row, image in zip(rows, images, strict=True)
    ]
    follow(links, list(files.values()), earlier, afresh=True)
    entries = entries_of(source, links, files.values())
    store(ws, source._replace(tables=as_they_are(download.tables)), earlier, entries)
    return entries


def _originals(source: Source, rows: list[Row]) -> list[ImageFile | None]:
    """The uncropped SUN photo of each row."""
    if not source.originals:
        return [None] * len(rows)
    if not source.originals.is_dir():
        raise VitmemError(f"{source.originals} is not a folder. Name the one with the SUN originals in --originals.")
    named = [Row(row.file if sun_name(row.file) else "") for row in rows]
    return _images_of(named, Folder.on_disk(source.originals))


def _images_of(rows: list[Row], folder: Folder) -> list[ImageFile | None]:
    return [match.image for match in beyond_doubt(join(rows, [folder], Digests()))]

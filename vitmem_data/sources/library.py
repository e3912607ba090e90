"""The images that a command was pointed to with -w or --images, and the rows of tables joined to them."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import NamedTuple

from vitmem_data.io.cells import GivenTable, table_name, table_path
from vitmem_data.io.errors import VitmemError, some
from vitmem_data.io.files import StrPath
from vitmem_data.io.rows import Row
from vitmem_data.sources.digests import Digests
from vitmem_data.sources.folders import Folder
from vitmem_data.sources.joining import ImageFile, Match, beyond_doubt, join
from vitmem_data.sources.names import source_word, sun_name
from vitmem_data.sources.survey import digests_of, survey
from vitmem_data.workspace import Workspace, cache_folder, open_workspace
from vitmem_data.workspace.records import Entry


class Example(NamedTuple):
    """A scored row with its image. The row has the image's digest."""

    row: Row
    location: str

    @property
    def mem(self) -> float:
        assert self.row.mem is not None
        return self.row.mem


class Library:
    """A workspace's images, or a folder's. It sees the files as they are now, and changes no workspace."""

    def __init__(self, workspace: StrPath | None, images: StrPath | None) -> None:
        if (workspace is None) == (images is None):
            raise VitmemError("Say where the images are: give either -w WORKSPACE or --images FOLDER.")
        self.name = str(images if workspace is None else Path(workspace))
        self.ws: Workspace | None = None if workspace is None else open_workspace(workspace)
        self.cache = cache_folder(self.ws)

    @cached_property
    def entries(self) -> list[Entry]:
        """A workspace's rows."""
        ws = self.ws
        if ws is None:
            return []
        return [
            entry
            for source in ws.sources.all().values()
            for entry in survey(ws, source, ws.sources.entries(source.name))
        ]

    @cached_property
    def digests(self) -> Digests:
        return digests_of(self.entries)

    @cached_property
    def folders(self) -> list[Folder]:
        if self.ws is None:
            return [Folder.on_disk(self.name)]
        sources = self.ws.sources.all()
        locations: dict[str, dict[str, str]] = {name: {} for name in sources}
        for entry in self.entries:
            if entry.location and entry.readable:
                locations[entry.source][entry.file] = entry.location
        return [Folder(source.root, locations[name], name, source.kind != "folder") for name, source in sources.items()]

    def matches(
        self, rows: Sequence[Row], table: GivenTable | None = None, *, search: bool = True, quiet: bool = False
    ) -> list[Match]:
        path = None if table is None else table_path(table)
        table_folder = path.absolute().parent if path else None
        return join(
            self._with_digests(rows), self.folders, self.digests, table_folder=table_folder, search=search, quiet=quiet
        )

    def _with_digests(self, rows: Sequence[Row]) -> Sequence[Row]:
        """A row that the workspace has joined to an image before means that image, whatever has its name now."""
        if all(row.digest for row in rows):
            return rows
        digests: dict[tuple[str, str, float | None], set[str]] = defaultdict(set)
        for entry in self.entries:
            if entry.listing and entry.listing.digest:
                for source, name in product((entry.source, ""), (entry.listing.name, entry.file)):
                    digests[source, name, entry.listing.mem].add(entry.listing.digest)
        sources = {entry.source for entry in self.entries}

        def with_digest(row: Row) -> Row:
            known = digests.get((row.source if row.source in sources else "", row.file, row.mem), ())
            return row._replace(digest=min(known)) if len(known) == 1 and not row.digest else row

        return list(map(with_digest, rows))

    def images(self, rows: Sequence[Row], table: GivenTable | None = None) -> list[ImageFile | None]:
        return [match.image for match in beyond_doubt(self.matches(rows, table), table)]

    def rows_for(self, examples: Sequence[Example], rows: Sequence[Row], table: GivenTable) -> list[Row | None]:
        """For each example, the row of a table of predictions that is about its image."""
        named = {(row.source, row.file): row for row in rows if not row.digest}
        held = self.held(rows, [match.image for match in self.matches(rows, table)])
        by_digest = {row.digest: row for row, _ in held}
        by_location = {location: row for row, location in held}
        return [
            named.get((row.source, row.file)) or by_location.get(location) or by_digest.get(row.digest)
            for row, location in examples
        ]

    def identified(self, rows: Sequence[Row], images: Sequence[ImageFile | None]) -> list[Example | None]:
        """Each row with its image and the digest of that, or None if it has none that can be read."""
        self.digests.read(image.location for image in images if image)
        return [
            Example(row._replace(digest=digest), image.location)
            if image and (digest := self.digests[image.location])
            else None
            for row, image in zip(rows, images, strict=True)
        ]

    def held(self, rows: Sequence[Row], images: Sequence[ImageFile | None]) -> list[Example]:
        """The rows that have an image."""
        return [example for example in self.identified(rows, images) if example]

    def examples(self, rows: Sequence[Row], table: GivenTable, skip_missing: bool) -> list[Example]:
        """Every row with its image. One without an image or a score is an error, unless it may be skipped."""
        matches = beyond_doubt(self.matches(rows, table), table)
        identified = self.identified(rows, [match.image for match in matches])
        paired = list(zip(rows, matches, strict=True))
        lacks = {
            "no score": ([row for row in rows if row.mem is None], "Add them"),
            f"other bytes in {self.name} than the image that was scored": (
                [row for row, match in paired if match.changed],
                "Name the folder with the right images or, if they were changed on purpose, build the split again or "
                "remove its sha256 column",
            ),
            f"no image in {self.name}": (
                [row for row, example in zip(rows, identified, strict=True) if not example],
                "Add them",
            ),
        }
        examples = [example for example in identified if example and example.row.mem is not None]
        for lack, (lacking, mend) in lacks.items():
            if lacking and not (skip_missing and examples):
                skipping = ", or leave those rows out with --skip-missing" if examples else ""
                raise VitmemError(
                    f"{len(lacking):,} of the {len(rows):,} rows of {table_name(table)} have {lack}: "
                    f"{some(row.file for row in lacking)}. {mend}{skipping}."
                )
        self._check_sources(paired, table)
        return self._with_details(examples)

    def _with_details(self, examples: list[Example]) -> list[Example]:
        """A row that has an image's score from the workspace has its scale, counts and category too."""
        known = {(entry.digest, round(entry.mem, 6)): entry for entry in self.entries if entry.mem is not None}

        def completed(example: Example) -> Example:
            row, entry = example.row, known.get((example.row.digest, round(example.mem, 6)))
            return (
                example._replace(row=row._replace(details=row.details.with_more(entry.details))) if entry else example
            )

        return list(map(completed, examples))

    def _check_sources(self, paired: list[tuple[Row, Match]], table: GivenTable) -> None:
        """Two sources may use one name for different images, and then only one of them is here."""
        first_rows: dict[str, Row] = {}
        for row, match in paired:
            if (
                match.image
                and source_word(row.source)
                and not (row.digest or sun_name(row.file) or match.image.folder.source == row.source)
            ):
                first = first_rows.setdefault(match.image.location, row)
                if source_word(first.source) != source_word(row.source):
                    raise VitmemError(
                        f"{table_name(table)} has {row.file} in both {first.source} and {row.source}, and "
                        f"{self.name} has only one such image. Name a folder that has a folder for each source, "
                        "or keep the rows of one."
                    )

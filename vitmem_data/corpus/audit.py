"""What leaks between two split files, runs or folders."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from vitmem_data.corpus.leaks import Compared, find_leaks
from vitmem_data.corpus.relations import SplitImage, with_files
from vitmem_data.corpus.seen import SEEN, read_fingerprints
from vitmem_data.io.cells import GivenTable, table_path
from vitmem_data.io.csv_writer import csv_path, write_frame
from vitmem_data.io.errors import VitmemError
from vitmem_data.io.files import StrPath
from vitmem_data.io.outputs import Outputs
from vitmem_data.io.rows import OPTIONAL, Row, rows_of
from vitmem_data.io.tables import as_number, read_table
from vitmem_data.sources.joining import ImageFile
from vitmem_data.sources.library import Library


@dataclass(frozen=True)
class Audit:
    leaks: pd.DataFrame  # a row for each test image that leaks, with one training image that it matches
    clean: pd.DataFrame  # the test side's other rows
    compared: Compared


class Side(NamedTuple):
    images: list[SplitImage]
    cells: dict[str, list[str]]  # as they were given
    table: GivenTable | None = None  # None for a folder, whose images need no looking for


def audit(
    train: GivenTable,
    test: GivenTable,
    *,
    workspace: StrPath | None = None,
    images: StrPath | None = None,
    out: StrPath | None = None,
    clean: StrPath | None = None,
) -> Audit:
    """List the test images that are among the training images. Each side is a table, a run, or a folder of images.

    `out` gets the leaks, and `clean` the test side without them.
    """
    first, second = _read_side(train), _read_side(test)
    with Outputs("audit", [csv_path(out), csv_path(clean)], [first.table, second.table]) as outputs:
        library = Library(workspace, images) if workspace or images else None
        trained, tested = _located(first, second, library) if library else (first.images, second.images)
        found = find_leaks(trained, tested, library.ws if library else None)
        listed = [
            (
                tested[place].row.file,
                tested[place].row.source,
                trained[leak.train].row.file,
                trained[leak.train].row.source,
                leak.kind,
            )
            for place, leak in found.by_test.items()
        ]
        leaks = pd.DataFrame(listed, columns=["test_file", "test_set", "train_file", "train_set", "leak"])
        result = Audit(leaks, pd.DataFrame(second.cells).drop(index=list(found.by_test)), found.compared)
        for path, frame in ((out, result.leaks), (clean, result.clean)):
            if path:
                write_frame(outputs.draft(path), frame)
    return result


def _read_side(given: GivenTable) -> Side:
    path = table_path(given)
    if path and path.is_dir():
        if not ((path / SEEN).is_file() and (path / "model.json").is_file()):
            return _read_folder(path)
        given = path = path / SEEN
    table = read_table(given, ["file"], OPTIONAL)
    named = [place for place, file in enumerate(table.text("file")) if file]
    columns = table.others | table.columns
    fingerprints = read_fingerprints(path.parent) if path else {}
    rows = [row._replace(mem=_score(row)) for row in rows_of(table)]
    images = [SplitImage(row, None, fingerprints.get(row.digest)) for row in rows]
    return Side(images, {name: [columns[name][place] for place in named] for name in table.order}, given)


def _score(row: Row) -> float | None:
    """An audit needs no scores, so whatever stands in their column is no error."""
    with suppress(ValueError):
        return as_number(row.details.columns.get("mem", ""))
    return None


def _read_folder(path: Path) -> Side:
    library = Library(None, path)
    [folder] = library.folders
    if not folder.locations:
        raise VitmemError(f"{path} holds neither images nor a finished run. Name a table, a run or a folder of images.")
    unlocated = [SplitImage(Row(name)) for name in folder.locations]
    images = with_files(unlocated, [ImageFile(folder, name) for name in folder.locations], library)
    return Side(images, {"file": list(folder.locations)})


def _located(first: Side, second: Side, library: Library) -> tuple[list[SplitImage], list[SplitImage]]:
    """The tables are joined as one, as each helps to tell what the other's folders mean."""
    tables = [side for side in (first, second) if side.table is not None]
    listed = [image for side in tables for image in side.images]
    files = library.images([image.row for image in listed], tables[-1].table) if tables else []
    if tables and not any(files) and not any(image.row.digest for image in listed):
        raise VitmemError(
            f"{library.name} has none of the images of these splits. Name another, or neither to compare names."
        )
    located = iter(with_files(listed, files, library))
    trained, tested = (
        side.images if side.table is None else list(islice(located, len(side.images))) for side in (first, second)
    )
    return trained, tested

"""The rows of a score table as candidates for a selection: each with its image, statistics and columns."""

from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from vitmem_data.corpus.image_statistics import COLUMNS, Statistics, statistics_of
from vitmem_data.io.cells import GivenTable, table_name
from vitmem_data.io.errors import VitmemError, counted, some
from vitmem_data.io.ownership import Records
from vitmem_data.io.rows import Row, detail_columns
from vitmem_data.sources.folders import Folder
from vitmem_data.sources.joining import ImageFile
from vitmem_data.sources.library import Library
from vitmem_data.workspace.records import Entry

OUR_COLUMNS = ("file", "mem", "condition", "list", "set", "sha256", "stimulus", "left_out", *COLUMNS)


class Candidate(NamedTuple):
    row: Row  # with its image's digest
    image: ImageFile
    statistics: Statistics


def pass_over_copies(library: Library, out: Path) -> None:
    """An earlier selection may lie inside the folder of images, and its copies are no candidates."""
    [folder], home = library.folders, out.resolve()
    copies = {str(home / written.name) for written in Records(home).all()}
    own = {name: location for name, location in folder.locations.items() if str(Path(location)) not in copies}
    library.folders = [Folder(folder.root, own)]


def read_candidates(rows: Sequence[Row], table: GivenTable, library: Library, skip_missing: bool) -> list[Candidate]:
    """The rows that have a score and a readable image."""
    scored = [row for row in rows if row.mem is not None]
    if not scored:
        raise VitmemError(f"{table_name(table)} has no scores. Name their column with --column.")
    examples = library.examples(scored, table, skip_missing)
    known = statistics_of({row.digest: location for row, location in examples}, library.cache)
    unreadable = [row.file for row, _ in examples if row.digest not in known]
    if unreadable and not (skip_missing and known):
        raise VitmemError(
            f"{counted(len(unreadable), 'image')} of {table_name(table)} can't be read: {some(unreadable)}. "
            "Replace them, or leave them out with --skip-missing."
        )
    files = {
        (source, location): ImageFile(folder, name)
        for folder in library.folders
        for name, location in folder.locations.items()
        for source in ("", folder.source)
    }
    entries = {(entry.source, entry.file): entry for entry in library.entries}
    candidates = []
    for row, location in examples:
        if row.digest in known:
            image = files.get((row.source, location)) or files["", location]
            completed = _completed(row, entries.get((image.folder.source, image.name)))
            candidates.append(Candidate(completed, image, known[row.digest]))
    return candidates


def _completed(row: Row, entry: Entry | None) -> Row:
    """A table of predictions has only names and scores, where the workspace knows sources, categories and more."""
    if entry is None:
        return row
    own, stored = row.details, entry.details
    details = own._replace(category=own.category or stored.category, columns={**stored.columns, **own.columns})
    if subcategory := stored.extras.get("subcategory"):
        details = details._replace(columns={"subcategory": subcategory, **details.columns})
    return row._replace(source=row.source or entry.source, details=details)


def candidate_frame(candidates: Sequence[Candidate]) -> pd.DataFrame:
    """Our columns, then the user's as text. An image's folder and sides are there too, unless the user's own are."""
    rows = [candidate.row for candidate in candidates]
    ours = pd.DataFrame(
        [(row.file, row.mem, row.source, row.digest, *statistics.cells()) for row, _, statistics in candidates],
        columns=["file", "mem", "set", "sha256", *COLUMNS],
    )
    further = {
        "width": [candidate.statistics.width for candidate in candidates],
        "height": [candidate.statistics.height for candidate in candidates],
        "folder": _top_folders([candidate.image.name for candidate in candidates]),
    }
    own = detail_columns([row.details for row in rows], OUR_COLUMNS)
    return pd.concat([ours, pd.DataFrame(further | own, dtype=object)], axis=1)


def _top_folders(names: list[str]) -> list[str]:
    """Each image's first folder below those that all share."""
    folders = [name.split("/")[:-1] for name in names]
    shared = len(list(takewhile(lambda level: len({*level}) == 1, zip(*folders, strict=False))))
    return ["".join(own[shared : shared + 1]) for own in folders]


def left_out_notes(rows: Sequence[Row], frame: pd.DataFrame) -> list[str]:
    unscored = sum(row.mem is None for row in rows)
    reasons = Counter({"no score": unscored, "no readable image": len(rows) - unscored - len(frame)})
    reasons.update(frame.left_out[frame.left_out != ""])
    return [f"Left out {count:,}: {reason}" for reason, count in reasons.items() if count]

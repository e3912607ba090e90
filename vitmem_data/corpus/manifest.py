"""A corpus before it is written, and its tables."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

from vitmem_data.corpus.fates import Removal
from vitmem_data.corpus.image_statistics import Statistics
from vitmem_data.io.rows import Row, detail_columns
from vitmem_data.sources.published import catalogue
from vitmem_data.workspace.records import Entry

DTYPES = {"string": "string", "number": "float64", "integer": "Int64"}


class ManifestRow(NamedTuple):
    row: Row
    split: str
    width: int | None = None
    height: int | None = None


@dataclass
class Corpus:
    rows: list[ManifestRow]
    removed: list[Removal]
    entries: list[Entry]  # every row of the sources
    groups: list[list[Entry]]  # of copies, the survivor first
    further_splits: dict[str, dict[int, str]] = field(default_factory=dict)  # by name, the side of each place in `rows`
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)  # further files, by their names
    notes: list[str] = field(default_factory=list)
    statistics: dict[str, Statistics] = field(default_factory=dict)  # by digest


def manifest_frame(listed: Sequence[ManifestRow]) -> pd.DataFrame:
    """The columns of the manifest's schema, and then the user's own."""
    rows = [row for row, *_ in listed]
    columns: dict[str, list[Any]] = {
        "file": [row.file for row in rows],
        "mem": [row.mem for row in rows],
        "set": [row.source for row in rows],
        "split": [own.split for own in listed],
        "path": [row.path or None for row in rows],
        "sha256": [row.digest or None for row in rows],
        "group": [row.group or None for row in rows],
        "width": [own.width for own in listed],
        "height": [own.height for own in listed],
    }
    columns |= detail_columns([row.details for row in rows], [*columns, "part"])
    types = {field["name"]: DTYPES[field["type"]] for field in catalogue("manifest.schema.json")["fields"]}
    empty = [None] * len(rows)
    return pd.DataFrame(
        {name: pd.array(columns.get(name, empty), types.get(name, "string")) for name in types | columns}
    )


def removed_frame(removed: Sequence[Removal]) -> pd.DataFrame:
    rows = [
        (entry.file, entry.mem, entry.source, reason, *((survivor.file, survivor.source) if survivor else ("", "")))
        for entry, reason, survivor in removed
    ]
    return pd.DataFrame(rows, columns=["file", "mem", "set", "reason", "kept_file", "kept_set"])


def named_frame(rows: Iterable[Row | Entry]) -> pd.DataFrame:
    return pd.DataFrame([(row.file, row.mem, row.source) for row in rows], columns=["file", "mem", "set"])

"""A row of a score table or split file. In files, a source is called `set` and a digest `sha256`."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from vitmem_data.io import scales
from vitmem_data.io.cells import GivenTable, table_name
from vitmem_data.io.csv_writer import write_csv
from vitmem_data.io.drafts import Draft
from vitmem_data.io.errors import VitmemError, mention, some
from vitmem_data.io.files import DIGEST, forward_slashes
from vitmem_data.io.headers import SPELLINGS, spelling
from vitmem_data.io.tables import NO_VALUE, Table, as_number, read_table

COUNTS = ("hits", "responses", "false_alarms", "new_trials")
USERS_GROUP = "duplicate_group"
OPTIONAL = ("set", "path", "sha256", USERS_GROUP, "category", *COUNTS, scales.COLUMN)
MEMCAT_COUNTS = {"hits": "H", "false_alarms": "FA"}  # beside n_resp
BOX = ("left", "top", "right", "bottom")
SCORE_LIKE = {*" ".join(SPELLINGS["mem"]).split(), "cr", "corrected", "correctedrecognition", "dprime"}
GROUP_LENGTH = 16  # a group is named by the start of its smallest digest
GROUP_NAME = re.compile(f"[0-9a-f]{{{GROUP_LENGTH}}}")
BUILT_COLUMNS = ("group", "split", "width", "height", "part")
NOTHING: Mapping[Any, Any] = MappingProxyType({})


class Details(NamedTuple):
    """What is known about an image beside its score."""

    category: str | None = None
    hits: int | None = None
    responses: int | None = None  # the trials in which it was old
    false_alarms: int | None = None
    new_trials: int | None = None
    scale: str = scales.PRESUMED  # of the score
    columns: Mapping[str, str] = NOTHING  # the user's own
    extras: Mapping[str, Any] = NOTHING  # what only one publisher has, such as LaMem's score in each of its splits

    @property
    def folder(self) -> str:
        """The name of the folder in which such an image is usually filed."""
        return self.extras.get("subcategory") or self.category or ""

    @property
    def group(self) -> str:
        """Of the images that the user has said belong together."""
        label = self.columns.get(USERS_GROUP, "").lower()
        return "" if label in NO_VALUE else f"user's {label}"

    def with_more(self, other: "Details") -> "Details":
        """Where it lacks something that the other has. A scale that only seemed so gives way too."""
        if self.hits is None:
            self = self._replace(**{name: getattr(other, name) for name in COUNTS})
        scale = self.scale if self.scale not in (scales.PRESUMED, scales.UNNAMED) else other.scale
        return self._replace(category=self.category or other.category, scale=scale)

    def to_json(self) -> str:
        if self == NO_DETAILS:
            return "{}"
        known = {name: value for name, value in zip(self._fields[:-2], self, strict=False) if value not in (None, "")}
        return json.dumps({**known, **({"columns": self.columns} if self.columns else {}), **self.extras})

    @staticmethod
    def from_json(text: str) -> "Details":
        if text == "{}":
            return NO_DETAILS
        stored = json.loads(text)
        counts: Any = [None if (count := stored.pop(name, None)) is None else round(count) for name in COUNTS]
        category, scale = stored.pop("category", None), stored.pop("scale", scales.PRESUMED)
        return Details(category, *counts, scale, stored.pop("columns", NOTHING), stored)  # type: ignore[call-arg]


NO_DETAILS = Details()


class Row(NamedTuple):
    """Text that the table doesn't give is empty."""

    file: str
    mem: float | None = None
    source: str = ""
    path: str = ""
    digest: str = ""
    group: str = ""  # of related images, which no split may divide
    details: Details = NO_DETAILS
    number: int = 0  # as a spreadsheet shows it

    @property
    def has_built_group(self) -> bool:
        return bool(GROUP_NAME.fullmatch(self.group))


def read_scores(
    given: GivenTable,
    *,
    column: str | None = None,
    scale: str | None = None,
    optional: Sequence[str] = (),
    headers: Mapping[str, str] = NOTHING,
) -> list[Row]:
    """One row for each image. The scores are in `column`, or else in the one that is named like scores."""
    return scored_rows(read_score_table(given, column, optional, headers), scale)


def read_score_table(
    given: GivenTable, column: str | None = None, optional: Sequence[str] = (), headers: Mapping[str, str] = NOTHING
) -> Table:
    named = {**headers, **({"mem": column} if column else {})}
    table = read_table(given, ["file", "mem"], [*OPTIONAL, *optional], named)
    if table.headers.get("responses") == "n_resp" and table.others.keys() >= {*MEMCAT_COUNTS.values()}:
        table = read_table(given, ["file", "mem"], [*OPTIONAL, *optional], named | MEMCAT_COUNTS)
    rivals = [header for header in table.others if spelling(header) in SCORE_LIKE]
    if rivals and not column and "mem" not in headers and spelling(table.headers["mem"]) != "mem":
        mention(f"The scores of {table.name} are its column {table.headers['mem']}, not {some(rivals)}. See --column.")
    return table


def read_predictions(given: GivenTable, column: str | None = None, optional: Sequence[str] = ()) -> list[Row]:
    """As `read_scores`, but where a table has measured and predicted scores, it gives the predicted ones."""
    table = read_score_table(given, column, [*optional, "prediction", "prediction_scale"])
    column = "mem" if column or "prediction" not in table.columns else "prediction"
    scores = table.numbers(column)
    return _distinct_rows(table, scores, scales.predicted_scales(table, column, scores))


def scored_rows(table: Table, scale: str | None = None, earlier_scale: str = "") -> list[Row]:
    scores = table.numbers("mem")
    return _distinct_rows(table, scores, scales.measured_scales(table, scores, scale, earlier_scale))


def _distinct_rows(table: Table, scores: list[float | None], on_scales: list[str]) -> list[Row]:
    scale_of = dict(zip(table.row_numbers, on_scales, strict=True))
    rows = [
        row._replace(details=row.details._replace(scale=scale)) if (scale := scale_of[row.number]) else row
        for row in rows_of(table, scores)
    ]
    if not rows:
        raise VitmemError(f"{table.name} has a header but no rows. Check that it is the right table.")
    boxed = any(side in table.columns for side in BOX)
    distinct: dict[object, Row] = {}
    for row in rows:
        box = tuple(map(row.details.columns.get, BOX)) if boxed else ()
        first = distinct.setdefault((row.source, row.file, row.path, box), row)
        if first.mem != row.mem:
            raise VitmemError(
                f"{table.name}, row {row.number}: {row.file} has the score {_shown(row.mem)}, "
                f"but {_shown(first.mem)} in row {first.number}. Keep one of the rows."
            )
    return list(distinct.values())


def scales_among(rows: Sequence[Row]) -> dict[str, list[Row]]:
    """The scored rows by their scale, in words. Two sources' unnamed scales may differ."""
    found = defaultdict(list)
    for row in rows:
        if row.mem is not None:
            scale = row.details.scale or scales.HIT_RATE
            if scale == scales.UNNAMED:
                scale = f"the unnamed scale of {row.source or 'the table'}"
            found[scale].append(row)
    return dict(found)


def one_scale(rows: Sequence[Row], table: GivenTable) -> str:
    """For work that pools the rows."""
    if len(found := scales_among(rows)) > 1:
        listed = (f"{len(own):,} rows on {scale}" for scale, own in found.items())
        raise VitmemError(
            f"{table_name(table)} has scores on different scales, which can't be pooled: {some(listed)}. Keep the "
            "rows of one or, if they are one scale, name it with --scale."
        )
    return min((row.details.scale for row in rows if row.mem is not None), default=scales.PRESUMED)


def _shown(mem: float | None) -> str:
    return "NA" if mem is None else f"{mem:g}"


def rows_of(table: Table, scores: Sequence[float | None] | None = None) -> list[Row]:
    """Of a table that was read with the OPTIONAL columns. A line with only a remark in it is no row."""
    built = _is_built(table)
    details = _details(table, built)
    fields = (
        [forward_slashes(file) for file in table.text("file")],
        scores or [None] * len(table.row_numbers),
        table.text("set"),
        [forward_slashes(path) for path in table.text("path")],
        _digests(table),
        table.others["group"] if built else [known.group for known in details],
        details,
        table.row_numbers,
    )
    rows = list(map(Row._make, zip(*fields, strict=True)))
    for row in rows:
        if not row.file and row.mem is not None:
            raise VitmemError(f"{table.name}, row {row.number} names no file. Fill it in or remove the row.")
    return [row for row in rows if row.file]


def _is_built(table: Table) -> bool:
    """Whether its groups are ours, which stand beside digests and are named after them. Any other is the user's."""
    return "sha256" in table.columns and any(map(GROUP_NAME.fullmatch, table.others.get("group", [])))


def _digests(table: Table) -> list[str]:
    digests = ["" if cell in NO_VALUE else cell for cell in map(str.lower, table.text("sha256"))]
    for row, digest in zip(table.row_numbers, digests, strict=True):
        if digest and not DIGEST.fullmatch(digest):
            raise table.error(row, "sha256", f"{digest!r}, which is no SHA-256. Correct or empty it.")
    return digests


def _details(table: Table, built: bool) -> list[Details]:
    own = {header: cells for header, cells in table.others.items() if not (built and header in BUILT_COLUMNS)}
    own |= {
        name: cells
        for name, cells in table.columns.items()
        if name == USERS_GROUP or name not in ("file", "mem", "prediction", "prediction_scale", *OPTIONAL)
    }
    counts = {name: _counts(table.text(name)) for name in COUNTS if name in table.columns}
    own |= {table.headers[name]: table.columns[name] for name, values in counts.items() if values is None}
    size = len(table.row_numbers)
    if not (own or counts or "category" in table.columns):
        return [NO_DETAILS] * size
    own_cells = zip(*own.values(), strict=True) if own else [()] * size
    fields = (
        [category or None for category in table.text("category")],
        *(counts.get(name) or [None] * size for name in COUNTS),
        [scales.PRESUMED] * size,
        [{header: cell for header, cell in zip(own, cells, strict=True) if cell} for cells in own_cells],
    )
    return [Details(*values) for values in zip(*fields, strict=True)]


def _counts(cells: list[str]) -> list[int | None] | None:
    """None if these are no counts, such as rates or the keys that were pressed. The column is then the user's own."""
    try:
        values = [as_number(cell) for cell in cells]
    except ValueError:
        return None
    if all(value is None or (value >= 0 and value.is_integer()) for value in values):
        return [None if value is None else int(value) for value in values]
    return None


def detail_columns(details: Sequence[Details], taken: Sequence[str]) -> dict[str, list[Any]]:
    """The details that any row has. A column of the user's own gives way to those that are `taken`."""
    columns = {name: [getattr(known, name) for known in details] for name in ("category", *COUNTS)}
    columns[scales.COLUMN] = [known.scale or None for known in details]
    reserved = {spelling(name) for name in (*taken, *columns)}
    columns = {name: cells for name, cells in columns.items() if any(cell is not None for cell in cells)}
    for header in dict.fromkeys(header for known in details for header in known.columns):
        name = header
        while spelling(name) in reserved or name in columns:
            name = f"own_{name}"
        columns[name] = [known.columns.get(header) for known in details]
    return columns


def write_rows(draft: Draft, rows: Sequence[Row], **more: Sequence[object]) -> None:
    """`file,mem,set`, then the columns in `more`, then the rows' details."""
    columns: dict[str, Sequence[object]] = {
        "file": [row.file for row in rows],
        "mem": [row.mem for row in rows],
        "set": [row.source for row in rows],
        **more,
    }
    columns |= detail_columns([row.details for row in rows], list(columns))
    write_csv(draft, list(columns), zip(*columns.values(), strict=True))

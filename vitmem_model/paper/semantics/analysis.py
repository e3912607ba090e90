"""From score tables to the tables and figures of the noun analysis."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from scipy import stats

from vitmem_data.io.cells import GivenTable, table_name, table_path
from vitmem_data.io.csv_writer import write_csv, write_frame
from vitmem_data.io.drafts import write_json
from vitmem_data.io.errors import VitmemError, some
from vitmem_data.io.files import StrPath
from vitmem_data.io.outputs import Outputs
from vitmem_data.io.rows import Row, read_predictions, scales_among
from vitmem_data.sources.folders import Folder
from vitmem_data.sources.joining import ImageFile, Match
from vitmem_data.sources.library import Library
from vitmem_data.workspace import cache_folder
from vitmem_model.paper.semantics.figures import draw_comparison, draw_scale
from vitmem_model.paper.semantics.nouns import noun_scores

PERCENTILE = 0.85
SUFFIXES = ("", "_2")  # of each table's files
COMPARISON_FILES = ["matched.csv", "comparison.json", "comparison.png", "comparison.pdf"]


@dataclass(frozen=True)
class Semantics:
    nouns: list[pd.DataFrame]  # for each table
    comparison: dict[str, Any] | None
    skipped: int


def semantics(
    table: GivenTable,
    out: StrPath,
    second: GivenTable | None = None,
    *,
    workspace: StrPath | None = None,
    images: StrPath | None = None,
    column: str | None = None,
    labels: Sequence[str] | None = None,
    model: str | None = None,
    skip_missing: bool = False,
    device: str | None = None,
    ray: str | None = None,
) -> Semantics:
    """Average a table's scores over the nouns of its images' captions; given a `second` table, compare the two."""
    given, folder = [table] if second is None else [table, second], Path(out)
    axes = [labels[place] if labels and place < len(labels) else _label(own, place) for place, own in enumerate(given)]
    tables = [read_predictions(own, column, ["caption"]) for own in given]
    library = Library(workspace, images) if workspace or images else None
    scored = [[row for row in rows if row.mem is not None] for rows in tables]
    for own, rows in zip(given, scored, strict=True):
        if len(scales := scales_among(rows)) > 1:
            raise VitmemError(
                f"{table_name(own)} has scores on different scales, which can't be averaged: {some(scales)}. Give each "
                "scale a table of its own or, if they are one, name it in a column mem_scale."
            )
    located = [
        None if _has_captions(rows) else (library or NamedFiles(own)).examples(rows, own, skip_missing)
        for own, rows in zip(given, scored, strict=True)
    ]
    names = [f"nouns{suffix}.{kind}" for suffix in SUFFIXES[: len(given)] for kind in ("csv", "png", "pdf")]
    names += [f"captions{suffix}.csv" for suffix, examples in zip(SUFFIXES, located, strict=False) if examples]
    names += COMPARISON_FILES * (len(given) - 1)
    nouns, used = [], 0
    with Outputs("semantics", [folder / name for name in names], given) as outputs:
        for own, rows, examples, suffix, label in zip(given, scored, located, SUFFIXES, axes, strict=False):
            captions = [row.details.columns.get("caption", "") for row in rows]
            if examples:
                from vitmem_model.paper.semantics.captions import CAPTIONER, caption

                rows = [example.row for example in examples]
                captions = caption(
                    examples, model or CAPTIONER, library.cache if library else cache_folder(), device, ray
                )
                cells = ((row.file, row.mem, text) for row, text in zip(rows, captions, strict=True))
                write_csv(outputs.draft(folder / f"captions{suffix}.csv"), ["file", "mem", "caption"], cells)
            nouns.append(noun_scores(captions, pd.Series([row.mem for row in rows])))
            if nouns[-1].empty:
                raise VitmemError(
                    f"The captions of {table_name(own)} have no English nouns. Check its caption column, "
                    "or name another --model."
                )
            used += len(rows)
            write_frame(outputs.draft(folder / f"nouns{suffix}.csv"), nouns[-1].round(6))
            draw_scale(outputs, folder / f"nouns{suffix}", nouns[-1], label)
        comparison = None if second is None else _compare(outputs, folder, nouns, axes)
    return Semantics(nouns, comparison, sum(map(len, tables)) - used)


def _label(table: GivenTable, place: int) -> str:
    path = table_path(table)
    return f"Mean memorability in {path.stem if path else f'table {place + 1}'}"


def _has_captions(rows: Sequence[Row]) -> bool:
    return any("caption" in row.details.columns for row in rows)


class NamedFiles(Library):
    """A table from `vitmem predict` names its images by their paths, and needs no folder."""

    def __init__(self, table: GivenTable) -> None:
        self.home = (table_path(table) or Path()).parent
        super().__init__(None, self.home)
        self.name = "the places that it names (-w or --images says where else they are)"

    def matches(self, rows: Sequence[Row], table: GivenTable | None = None, **_: bool) -> list[Match]:
        paths = {
            row.file: str(path) for row in rows for path in (self.home / row.file, Path(row.file)) if path.is_file()
        }
        self.digests.read(paths.values())
        folder = Folder(self.home, paths)

        def match(row: Row) -> Match:
            if row.file not in paths:
                return Match()
            is_same = row.digest in ("", self.digests[paths[row.file]])
            return Match(ImageFile(folder, row.file)) if is_same else Match(changed=True)

        return list(map(match, rows))


def _compare(outputs: Outputs, folder: Path, nouns: list[pd.DataFrame], labels: list[str]) -> dict[str, Any]:
    first, second = (table[table["count"] > table["count"].quantile(PERCENTILE)] for table in nouns)
    matched = first.merge(second, on="noun", suffixes=("_1", "_2"))
    if min(matched.mem_1.nunique(), matched.mem_2.nunique()) < 3:
        raise VitmemError(
            f"The tables share {len(matched)} frequent nouns, too few to correlate. Use more images, "
            "or one table at a time."
        )
    ranks, line = stats.spearmanr(matched.mem_1, matched.mem_2), stats.pearsonr(matched.mem_1, matched.mem_2)
    figures = {
        "frequent": [len(first), len(second)],
        "matched": len(matched),
        "spearman": ranks.statistic,
        "r2": line.statistic**2,
        "p": ranks.pvalue,
    }
    write_frame(outputs.draft(folder / "matched.csv"), matched.round(6))
    write_json(outputs.draft(folder / "comparison.json"), figures)
    draw_comparison(outputs, folder / "comparison", matched, labels, figures)
    return figures

"""Writing a corpus: manifest, splits, report and provenance."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from itertools import groupby
from pathlib import Path
from typing import Any

import pandas as pd

from vitmem_data.corpus import flagging
from vitmem_data.corpus.deduplication import dedup
from vitmem_data.corpus.manifest import Corpus, manifest_frame, removed_frame
from vitmem_data.corpus.own import further_files, own_corpus
from vitmem_data.corpus.published_corpus import add_differences, matched_published
from vitmem_data.corpus.report import write_report
from vitmem_data.finder import METHOD
from vitmem_data.io.csv_writer import write_frame
from vitmem_data.io.drafts import write_json
from vitmem_data.io.errors import VitmemError
from vitmem_data.io.files import StrPath, digest_of, short_hash
from vitmem_data.io.outputs import Outputs
from vitmem_data.io.rows import Row
from vitmem_data.sources.inventory import take_inventory
from vitmem_data.sources.names import PUBLISHED_NAMES
from vitmem_data.sources.published import FINAL, catalogue, download_folder, published_corpus
from vitmem_data.workspace import Workspace, open_workspace
from vitmem_data.workspace.build_store import BuildKind
from vitmem_data.workspace.records import PAPER_ORDER, Entry, Recipe

ALWAYS_BUILT = (
    "manifest.csv",
    "manifest.parquet",
    "removed.csv",
    flagging.TABLE,
    "splits/train.csv",
    "splits/test.csv",
    "report.html",
    "provenance.json",
)


@dataclass(frozen=True)
class Built:
    manifest: pd.DataFrame
    removed: pd.DataFrame
    notes: list[str]


def build(
    workspace: StrPath,
    *,
    seed: int | None = None,
    test_share: float | None = None,
    folds: int | None = None,
    draws: int | None = None,
    keep: str | Sequence[str] | None = None,
    compare: StrPath | None = None,
) -> Built:
    """Keep one of each group of duplicates, and split the rest. A setting that is left out stays as it last was."""
    ws = open_workspace(workspace)
    if isinstance(keep, str):
        keep = [rule.strip() for rule in keep.split(",")] if keep else None
    with ws.exclusive():
        given: dict[str, Any] = {"seed": seed, "test_share": test_share, "folds": folds, "draws": draws, "keep": keep}
        changes = {name: value for name, value in given.items() if value is not None}
        recipe = _checked(ws, ws.builds.recipe()._replace(**changes), new_rules=keep is not None)
        published = _published_at_hand(ws, compare)
        outputs = _outputs(ws, [*further_files(ws, recipe), *["differences.csv"] * bool(published)])
        dedup(ws)  # an image that the finder hasn't seen could leak
        edition = ws.edition()
        corpus = own_corpus(ws, recipe)
        if published:
            add_differences(corpus, published)
        if ws.builds.was_published():
            corpus.notes.append("This corpus replaces the published one here, which --published brings back")
        return _write(ws, outputs, corpus, edition, "recipe", recipe._asdict())


def build_published(workspace: StrPath, folder: StrPath | None = None) -> Built:
    """Emit the authors' corpus and splits, from `folder`, the one named last time, or their repository."""
    ws = open_workspace(workspace, create=True)
    with ws.exclusive():
        outputs = _outputs(ws, ["missing.csv", "disagreements.csv"])
        take_inventory(ws)
        edition = ws.edition()
        corpus = matched_published(ws, folder or ws.builds.published_folder())
        if folder:
            ws.builds.save_published_folder(Path(folder).resolve())
        checksums = {name: catalogue()["files"][name]["sha256"] for name in FINAL.values()}
        return _write(ws, outputs, corpus, edition, "published", {"url": catalogue()["url"], "sha256": checksums})


def _outputs(ws: Workspace, further: list[str]) -> Outputs:
    return Outputs(
        "build", [ws.folder / name for name in (*ALWAYS_BUILT, *further)], ws.sources.tables(), home=ws.folder
    )


def _checked(ws: Workspace, recipe: Recipe, new_rules: bool) -> Recipe:
    if not 0.001 <= recipe.test_share <= 0.9:
        raise VitmemError(f"The test share is {recipe.test_share:g}. Choose from 0.001 to 0.9: a tenth is 0.1.")
    if recipe.folds not in (0, *range(2, 100)) or recipe.draws not in range(100):
        raise VitmemError("Ask for 2 to 99 folds and 1 to 99 draws, or 0 for none.")
    keep = tuple(PUBLISHED_NAMES.get(rule, rule) for rule in recipe.keep)
    known = sorted({*PAPER_ORDER, "smaller", *ws.sources.kinds()})
    if new_rules and (unknown := [rule for rule in keep if rule not in known]):  # an old one may name a removed source
        raise VitmemError(f"Can't keep copies by {unknown[0]!r}. List any of {', '.join(known)}.")
    return recipe._replace(keep=keep)


def _published_at_hand(ws: Workspace, named: StrPath | None) -> list[Row]:
    """The published corpus from a named, remembered or downloaded folder. It is never fetched just to compare."""
    if named:
        sides = published_corpus(named)
        ws.builds.save_published_folder(Path(named).resolve())
        return sides["train"] + sides["test"]
    if set(ws.sources.kinds().values()) - {"folder", "things"}:
        for folder in filter(None, (ws.builds.published_folder(), download_folder())):
            with suppress(VitmemError):
                return [row for rows in published_corpus(folder).values() for row in rows]
    return []


def _write(
    ws: Workspace, outputs: Outputs, corpus: Corpus, edition: str, kind: BuildKind, settings: dict[str, object]
) -> Built:
    outputs.check(ws.folder / name for name in corpus.tables)  # the finder's new pairs may have added one
    flagging.add_statistics(corpus, ws.cache)
    manifest, removed = manifest_frame(corpus.rows), removed_frame(corpus.removed)
    tables = {"manifest.csv": manifest, "removed.csv": removed, **corpus.tables}
    tables |= {f"splits/{side}.csv": manifest[manifest.split == side] for side in ("train", "test")}
    for name, sides in corpus.further_splits.items():
        for side in ("train", "test"):
            places = [place for place, own in sides.items() if own == side]
            tables[f"splits/{name}_{side}.csv"] = manifest.iloc[places].assign(split=side)
    with outputs:
        checksums = {}
        for name in sorted(tables):
            write_frame(draft := outputs.draft(ws.folder / name), tables[name])
            checksums[name] = digest_of(draft)
        manifest.to_parquet(outputs.draft(ws.folder / "manifest.parquet"), index=False)
        write_report(outputs.draft(ws.folder / "report.html"), corpus, kind == "published")
        provenance = {"vitmem-toolkit": version("vitmem-toolkit"), kind: settings, **_inputs(ws, corpus.entries)}
        write_json(outputs.draft(ws.folder / "provenance.json"), provenance | {"sha256": checksums})
        ws.builds.start(kind, settings)
    ws.builds.finish(edition)
    return Built(manifest, removed, corpus.notes)


def _inputs(ws: Workspace, entries: list[Entry]) -> dict[str, object]:
    sources = {}
    for name, own in groupby(entries, lambda entry: entry.source):
        rows = [(entry.file, entry.mem, entry.digest) for entry in own]
        images = sum(bool(digest) for *_, digest in rows)
        sources[name] = {"rows": len(rows), "images": images, "fingerprint": short_hash(rows)}
    log = sorted(ws.verdicts.log())
    return {
        "finder": {"method": METHOD, "neighbours": ws.pairs.neighbours()},
        "sources": sources,
        "verdicts": {"entries": len(log), "fingerprint": short_hash([*map(tuple, log)])},
    }

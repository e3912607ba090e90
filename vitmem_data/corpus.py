"""A corpus, before it is written: our own from the verdicts, or the published one matched to the user's images."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from vitmem_data.errors import VitmemError
from vitmem_data.files import StrPath
from vitmem_data.locating import in_workspace
from vitmem_data.manifest import REMOVED_COLUMNS, with_details
from vitmem_data.pairs import Decisions
from vitmem_data.published import published_corpus
from vitmem_data.splits import Member, deal, hold_out_shares
from vitmem_data.survivors import PAPER_ORDER, duplicate_groups
from vitmem_data.workspace import Entry, Workspace

SCORE_TOLERANCE = 1e-6  # the published files round some scores to float32


@dataclass(frozen=True)
class Recipe:
    seed: int = 0
    test_share: float = 0.1
    folds: int = 0
    draws: int = 0
    keep: tuple[str, ...] = PAPER_ORDER


@dataclass
class Corpus:
    tables: dict[str, pd.DataFrame]  # by the name of the file that each becomes
    groups: list[list[Entry]]  # of copies, the survivor first
    notes: list[str] = field(default_factory=list)


def _named(images: list[Entry]) -> pd.DataFrame:
    return pd.DataFrame([(image.file, image.mem, image.source) for image in images], columns=["file", "mem", "set"])


def own_corpus(ws: Workspace, recipe: Recipe) -> Corpus:
    images, decisions = ws.images(), Decisions.of(ws)
    kinds = ws.kinds()
    # THINGS scores are on another scale, and the paper keeps that set to validate on.
    validating = {name for name, kind in kinds.items() if kind == "things" and set(kinds.values()) != {"things"}}
    groups = duplicate_groups((image for image in images if image.source not in validating), decisions, recipe.keep)
    scored = any(survivor.mem is not None for survivor, *_ in groups)
    kept = [survivor for survivor, *_ in groups if survivor.mem is not None or not scored]
    kept.sort(key=lambda image: (image.source, image.file))
    if not kept:
        raise VitmemError(f"{ws.folder} has no readable image to build from. skipped.csv says why.")

    survivors = {copy: survivor for survivor, *copies in groups for copy in copies}
    removed = []
    for image in sorted(set(images) - set(kept), key=lambda image: (image.source, image.file)):
        survivor = survivors.get(image)
        reason = _reason(image, survivor, image.source in validating)
        removed.append(
            (image.file, image.mem, image.source, reason, *((survivor.file, survivor.source) if survivor else ("", "")))
        )

    group_of = {image: decisions.related[image.digest][:16] for image in images if image.digest}
    dealer = _Dealer(ws, group_of)
    side = dealer.deal(kept, hold_out_shares(recipe.test_share), f"test {recipe.test_share} {recipe.seed}")
    rows = _named(kept).assign(split=side.map({0: "test", 1: "train"}), group=[group_of[image] for image in kept])
    manifest = with_details(ws, rows, kept)
    tables = {"manifest.csv": manifest, "removed.csv": pd.DataFrame(removed, columns=REMOVED_COLUMNS)}
    tables |= dealer.within(
        manifest[side == 1], [image for image, place in zip(kept, side, strict=True) if place], recipe
    )
    used = set(manifest.group)
    for name in validating:
        apart = [
            image
            for image in group_of
            if image.source == name and image.mem is not None and group_of[image] not in used
        ]
        tables[f"splits/validation_{name}.csv"] = _named(apart)

    notes = [
        f"Removed {count:,}: {reason}" for reason, count in Counter(row[3].partition(":")[0] for row in removed).items()
    ]
    if waiting := len(decisions.open) + len(decisions.having("disputed")):
        notes.append(f"{waiting:,} pairs are unreviewed or disputed: both images stay, on the same side of every split")
    if decisions.contradictions:
        names = {image.digest: image for image in reversed(images)}
        chains = enumerate(decisions.contradictions, 1)
        tables["contradictions.csv"] = pd.DataFrame(
            [
                (number, names[digest].file, names[digest].source, any(digest in key for key in apart))
                for number, (members, apart) in chains
                for digest in members
                if digest in names
            ],
            columns=["chain", "file", "set", "told_apart"],
        )
        notes.append(
            f"{len(decisions.contradictions):,} chains contradict a verdict and are not merged: see contradictions.csv"
        )
    return Corpus(tables, [group for group in groups if len(group) > 1], notes)


def _reason(image: Entry, survivor: Entry | None, validating: bool) -> str:
    if image.location is None:
        return "no image"
    if image.problem:
        return f"unreadable: {image.problem}"
    if survivor:
        return "exact duplicate" if survivor.digest == image.digest else "duplicate"
    return "validation set" if validating else "no score"


class _Dealer:
    """Deals splits and remembers them, so that a later build moves no earlier test image into training."""

    def __init__(self, ws: Workspace, group_of: dict[Entry, str]) -> None:
        self.ws, self.group_of = ws, group_of
        # By content and by name: either may change, as when crops are swapped for originals.
        self.aliases = [
            (alias, group)
            for image, group in group_of.items()
            for alias in (str(image.digest)[:24], f"{image.source}/{image.file}")
        ]

    def deal(self, images: list[Entry], shares: list[int], split: str) -> pd.Series:
        earlier: dict[str, Any] = dict(
            map(tuple, self.ws.query("SELECT image, side FROM sides WHERE split = ?", [split]))
        )
        fixed: dict[str, int] = {}
        for alias, group in self.aliases:
            if alias in earlier:
                fixed[group] = min(earlier[alias], fixed.get(group, len(shares)))  # side 0 is the test
        members = [Member(image.source, image.mem or 0, self.group_of[image]) for image in images]
        sides = deal(members, shares, split, fixed)
        with self.ws.transaction() as db:
            moved = [
                (split, alias, sides[group])
                for alias, group in self.aliases
                if group in sides and earlier.get(alias) != sides[group]
            ]
            db.executemany("REPLACE INTO sides VALUES (?, ?, ?)", sorted(moved))
        return pd.Series([sides[member.group] for member in members])

    def within(self, rows: pd.DataFrame, images: list[Entry], recipe: Recipe) -> dict[str, pd.DataFrame]:
        """Folds and repeated draws. Both divide the training part alone, which keeps the test images unseen."""
        if recipe.folds > rows.group.nunique():
            raise VitmemError(
                f"The training part has {rows.group.nunique()} groups, too few for {recipe.folds} folds. Ask for fewer."
            )
        origin = f"of {recipe.test_share} {recipe.seed}"
        held: dict[str, pd.Series] = {}
        if recipe.folds:
            fold = self.deal(images, [1] * recipe.folds, f"{recipe.folds} folds {origin}")
            held |= {f"fold_{number + 1:02}": fold == number for number in range(recipe.folds)}
        for number in range(1, recipe.draws + 1):
            held[f"draw_{number:02}"] = (
                self.deal(images, hold_out_shares(recipe.test_share), f"draw {number} {origin}") == 0
            )
        return {
            f"splits/{name}_{side}.csv": rows[chosen.to_numpy() == (side == "test")].assign(split=side)
            for name, chosen in held.items()
            for side in ("train", "test")
        }


def matched_published(ws: Workspace, folder: StrPath | None) -> Corpus:
    """Exactly the authors' rows, scores and splits, checked against the ingested sources."""
    rows, images, decisions = published_corpus(folder), ws.images(), Decisions.of(ws)
    found = in_workspace(rows, ws)
    groups = [decisions.related[image.digest][:16] if image and image.digest else None for image in found]
    manifest = with_details(ws, rows.assign(group=groups), found)
    both = _named(images).astype({"mem": float}).merge(rows, "left", ["set", "file"], suffixes=("", "_published"))
    checked = both.dropna(subset=["mem", "mem_published"])
    agrees = (checked.mem - checked.mem_published).abs() <= SCORE_TOLERANCE
    missing = rows[manifest.path.isna()]
    tables = {
        "manifest.csv": manifest,
        "removed.csv": both[both.split.isna()]
        .assign(reason="not in the published corpus")
        .reindex(columns=REMOVED_COLUMNS),
        "missing.csv": missing,
        "disagreements.csv": checked[~agrees].drop(columns="split"),
    }
    notes = [
        f"{source}: {same.sum():,} of {len(same):,} scores confirmed from the source's files"
        for source, same in agrees.groupby(checked.set)
    ]
    notes.append(f"{(~agrees).sum():,} scores disagree with an ingested source: see disagreements.csv")
    notes.append(f"{len(rows) - len(missing):,} rows have an image, and {len(missing):,} have none: see missing.csv")
    if straddling := (manifest.groupby("group").split.nunique() > 1).sum():
        notes.append(f"{straddling:,} groups of related images straddle the published split: vitmem audit lists them")
    return Corpus(
        tables, [group for group in duplicate_groups(images, decisions, PAPER_ORDER) if len(group) > 1], notes
    )


def add_differences(corpus: Corpus, published: pd.DataFrame) -> None:
    """Say where our corpus and the authors' differ, among the images of their sources that the user holds."""
    ours = pd.concat([corpus.tables["manifest.csv"].assign(reason=""), corpus.tables["removed.csv"]])
    ours = ours[ours.set.isin(published.set.unique()) & (ours.reason != "no image")]
    both = ours.merge(published, "left", ["set", "file"], suffixes=("", "_published"))
    kept, listed = both.reason == "", both.mem_published.notna()
    kinds = {
        "only ours": kept & ~listed,
        "only published": ~kept & listed,
        "other score": kept & ((both.mem.astype(float) - both.mem_published).abs() > SCORE_TOLERANCE),
    }
    columns = ["file", "mem", "set", "difference", "mem_published", "reason", "kept_file", "kept_set"]
    if len(both):
        corpus.tables["differences.csv"] = pd.concat(
            both[chosen].assign(difference=kind) for kind, chosen in kinds.items()
        )[columns]
        counts = ", ".join(f"{chosen.sum():,} {kind}" for kind, chosen in kinds.items())
        corpus.notes.append(
            f"Against the published corpus, of {len(both):,} images held: {counts}. See differences.csv"
        )

"""The published corpus, matched to the user's images and compared with their own."""

from collections import Counter
from collections.abc import Mapping, Sequence

from vitmem_data.corpus.fates import Removal
from vitmem_data.corpus.manifest import Corpus, ManifestRow, named_frame, removed_frame
from vitmem_data.io.files import StrPath
from vitmem_data.io.rows import NO_DETAILS, Row
from vitmem_data.sources.library import Library
from vitmem_data.sources.published import published_corpus
from vitmem_data.verdicts.decisions import Decisions
from vitmem_data.verdicts.survivors import duplicate_groups
from vitmem_data.workspace import Workspace
from vitmem_data.workspace.records import PAPER_ORDER

SCORE_TOLERANCE = 1e-6  # the published files round some scores to float32
DIFFERENCES = ("only ours", "only published", "other score")


def matched_published(ws: Workspace, folder: StrPath | None) -> Corpus:
    """Exactly the authors' rows, scores and splits, checked against the ingested sources."""
    sides, library, decisions = published_corpus(folder), Library(ws, None), Decisions.of(ws)
    published, entries = [(row, side) for side, rows in sides.items() for row in rows], library.entries
    by_name = {(entry.source, entry.file): entry for entry in entries}
    rows = []
    for (row, side), file in zip(published, library.images([row for row, _ in published]), strict=True):
        listed, held = by_name.get((row.source, row.file)), file and by_name[file.folder.source, file.name]
        details = listed.details if listed else NO_DETAILS
        if held and held.digest:
            row = Row(row.file, row.mem, row.source, str(held.path), held.digest, decisions.group(held.digest), details)
            rows.append(ManifestRow(row, side, held.width, held.height))
        else:
            rows.append(ManifestRow(Row(row.file, row.mem, row.source, details=details), side))
    scores = {(row.source, row.file): row.mem for row, _ in published}
    removed = [Removal(entry, "not in the published corpus") for name, entry in by_name.items() if name not in scores]
    copies = [group for group in duplicate_groups(entries, decisions, PAPER_ORDER) if len(group) > 1]
    corpus = Corpus(rows, removed, entries, copies)
    _add_disagreements(corpus, scores)
    _add_missing(corpus)
    return corpus


def _differ(ours: float | None, theirs: float | None) -> bool:
    return ours is not None and theirs is not None and abs(ours - theirs) > SCORE_TOLERANCE


def _add_disagreements(corpus: Corpus, scores: Mapping[tuple[str, str], float | None]) -> None:
    checked = [entry for entry in corpus.entries if entry.mem is not None and (entry.source, entry.file) in scores]
    disagreeing = [entry for entry in checked if _differ(entry.mem, scores[entry.source, entry.file])]
    theirs = [scores[entry.source, entry.file] for entry in disagreeing]
    corpus.tables["disagreements.csv"] = named_frame(disagreeing).assign(mem_published=theirs)
    wrong = Counter(entry.source for entry in disagreeing)
    for source, count in Counter(entry.source for entry in checked).items():
        corpus.notes.append(
            f"{source}: {count - wrong[source]:,} of {count:,} scores confirmed from the source's files"
        )
    corpus.notes.append(f"{len(disagreeing):,} scores disagree with an ingested source: see disagreements.csv")


def _add_missing(corpus: Corpus) -> None:
    missing = [listed for listed in corpus.rows if not listed.row.digest]
    names, sides = named_frame(listed.row for listed in missing), [listed.split for listed in missing]
    corpus.tables["missing.csv"] = names.assign(split=sides)
    corpus.notes.append(
        f"{len(corpus.rows) - len(missing):,} rows have an image, and {len(missing):,} have none: see missing.csv"
    )
    train, test = ({listed.row.group for listed in corpus.rows if listed.split == side} for side in ("train", "test"))
    if straddling := len((train & test) - {""}):
        corpus.notes.append(
            f"{straddling:,} groups of related images straddle the published split: vitmem audit lists them"
        )


def add_differences(corpus: Corpus, published: Sequence[Row]) -> None:
    """Say where our corpus and the authors' differ, among the images of their sources that the user holds."""
    scores, sources = {(row.source, row.file): row.mem for row in published}, {row.source for row in published}
    removals = {removal.entry: removal for removal in corpus.removed}
    held = [entry for entry in corpus.entries if entry.source in sources and entry.location]
    if not held:
        return
    kinds: dict[str, list[Removal]] = {kind: [] for kind in DIFFERENCES}
    for entry in held:
        theirs = scores.get((entry.source, entry.file))
        if entry in removals:
            kinds["only published"] += [removals[entry]] * (theirs is not None)
        elif theirs is None or _differ(entry.mem, theirs):
            kinds["only ours" if theirs is None else "other score"].append(Removal(entry, ""))
    differing = [removal for listed in kinds.values() for removal in listed]
    table = corpus.tables["differences.csv"] = removed_frame(differing)
    table.insert(3, "difference", [kind for kind, listed in kinds.items() for _ in listed])
    table.insert(4, "mem_published", [scores.get((entry.source, entry.file)) for entry, *_ in differing])
    counts = ", ".join(f"{len(listed):,} {kind}" for kind, listed in kinds.items())
    corpus.notes.append(f"Against the published corpus, of {len(held):,} images held: {counts}. See differences.csv")

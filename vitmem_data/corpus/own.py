"""Our own corpus, from the sources and the verdicts."""

from collections import Counter

import pandas as pd

from vitmem_data.compute.groups import Groups
from vitmem_data.corpus.assignment import SplitAssignment, further_split_names
from vitmem_data.corpus.fates import REPLACED, Removal, Rules, validating_sources
from vitmem_data.corpus.manifest import Corpus, ManifestRow, named_frame
from vitmem_data.corpus.splits import Member
from vitmem_data.io import scales
from vitmem_data.io.errors import VitmemError, counted, some
from vitmem_data.io.rows import Row, scales_among
from vitmem_data.verdicts.decisions import Decisions
from vitmem_data.verdicts.survivors import without_excluded
from vitmem_data.workspace import Workspace
from vitmem_data.workspace.records import Entry, Recipe

CONTRADICTIONS = "contradictions.csv"


def further_files(ws: Workspace, recipe: Recipe) -> list[str]:
    """What a build writes beside its usual files."""
    splits = [f"splits/{name}_{side}.csv" for name in further_split_names(recipe) for side in ("train", "test")]
    is_contradicted = (ws.folder / CONTRADICTIONS).exists() and bool(Decisions.of(ws).contradictions)
    return [*splits, *map(_validation_file, validating_sources(ws)), *[CONTRADICTIONS] * is_contradicted]


def _validation_file(source: str) -> str:
    return f"splits/validation_{source.replace('/', '_')}.csv"


def own_corpus(ws: Workspace, recipe: Recipe) -> Corpus:
    entries, decisions = ws.sources.entries(), Decisions.of(ws)
    rules = Rules.of(ws, entries, recipe.keep)
    copies = rules.copies(entries, decisions)
    removed = rules.removals(entries, copies, decisions)
    kept = _kept(ws, entries, removed, rules)
    groups = _groups(entries, decisions)
    members = [Member(entry.source, entry.mem or 0, groups[str(entry.digest)]) for entry in kept]
    assignment = SplitAssignment(ws, recipe, groups)
    sides = assignment.hold_out(members)
    rows = [_manifest_row(entry, member.group, side) for entry, member, side in zip(kept, members, sides, strict=True)]
    corpus = Corpus(rows, removed, entries, without_excluded(copies, decisions))

    training = [place for place, side in enumerate(sides) if side == "train"]
    for name, split in assignment.further_splits([members[place] for place in training]).items():
        corpus.further_splits[name] = dict(zip(training, split, strict=True))
    used = {member.group for member in members}
    for source in rules.validating:
        scored = (entry for entry in entries if entry.source == source and entry.readable and entry.mem is not None)
        apart = [
            entry
            for entry in scored
            if entry.digest not in decisions.excluded and groups[str(entry.digest)] not in used
        ]
        on_scales = {scales.COLUMN: [entry.details.scale for entry in apart]}
        corpus.tables[_validation_file(source)] = named_frame(apart).assign(**on_scales)
    if decisions.contradictions:
        corpus.tables[CONTRADICTIONS] = _contradictions(entries, decisions)
    corpus.notes += [*_notes(corpus, decisions), *filter(None, [assignment.missed_share(members, sides)])]
    return corpus


def _groups(entries: list[Entry], decisions: Decisions) -> dict[str, str]:
    """By digest, the group that no split divides: of related images, joined by the groups in the user's tables."""
    related = {entry.digest: decisions.group(entry.digest) for entry in entries if entry.digest}
    # A digest's start sorts before a user's label, so it remains the joined group's name.
    joined = Groups(
        (related[entry.digest], label) for entry in entries if entry.digest and (label := entry.details.group)
    )
    return {digest: joined[group] for digest, group in related.items()}


def _kept(ws: Workspace, entries: list[Entry], removed: list[Removal], rules: Rules) -> list[Entry]:
    gone = {removal.entry for removal in removed}
    kept = sorted((entry for entry in entries if entry not in gone), key=lambda entry: (entry.source, entry.file))
    if not rules.needs_score and (replaced := [entry.file for entry in kept if entry.replaced]):
        raise VitmemError(
            f"Every scored image of {ws.folder} has been replaced by other bytes: {some(replaced)}. Put the images "
            "back or, if the scores hold for the new ones, ingest their source again with its --scores."
        )
    if not kept and any(removal.kind == "excluded" for removal in removed):
        raise VitmemError(f"Every image that {ws.folder} could keep is excluded. Restore some with vitmem review.")
    if not kept:
        raise VitmemError(f"{ws.folder} has no readable image to build from. skipped.csv says why.")
    return kept


def _manifest_row(entry: Entry, group: str, side: str) -> ManifestRow:
    row = Row(entry.file, entry.mem, entry.source, str(entry.path), str(entry.digest), group, entry.details)
    return ManifestRow(row, side, entry.width, entry.height)


def _notes(corpus: Corpus, decisions: Decisions) -> list[str]:
    reasons = Counter(removal.kind for removal in corpus.removed)
    notes = [f"Removed {count:,}: {reason}" for reason, count in reasons.items()]
    if REPLACED in reasons:
        notes.append(
            "If the scores hold for the images that took those places, ingest their source again with its --scores"
        )
    successors = {removal.survivor for removal in corpus.removed if removal.kind == "excluded"}
    if staying := sorted(entry.file for entry in successors - {entry for entry, *_ in corpus.removed} if entry):
        notes.append(f"Kept {counted(len(staying), 'image')} in place of an excluded copy: {some(staying)}")
    if len(found := scales_among([listed.row for listed in corpus.rows])) > 1:
        notes.append(f"The scores are on different scales, which train doesn't pool: {some(found)}. See mem_scale")
    if waiting := len(decisions.having("review", "disputed")):
        notes.append(f"{counted(waiting, 'unreviewed or disputed pair')}: both images stay, on one side of every split")
    if chains := len(decisions.contradictions):
        notes.append(f"{counted(chains, 'chain')} not merged, as verdicts contradict: see {CONTRADICTIONS}")
    return notes


def _contradictions(entries: list[Entry], decisions: Decisions) -> pd.DataFrame:
    names = {entry.digest: entry for entry in reversed(entries)}
    rows = [
        (number, names[digest].file, names[digest].source, any(digest in key for key in apart))
        for number, (members, apart) in enumerate(decisions.contradictions, 1)
        for digest in members
        if digest in names
    ]
    return pd.DataFrame(rows, columns=["chain", "file", "set", "told_apart"])

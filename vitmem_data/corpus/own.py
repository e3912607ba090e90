"""Our own corpus, from the sources and the verdicts."""

from collections import Counter

import pandas as pd

from vitmem_data.corpus.assignment import SplitAssignment, further_split_names
from vitmem_data.corpus.manifest import Corpus, ManifestRow, Removal, named_frame
from vitmem_data.corpus.splits import Member
from vitmem_data.io.errors import VitmemError, counted, some
from vitmem_data.io.rows import Row, scales_among
from vitmem_data.verdicts.decisions import Decisions
from vitmem_data.verdicts.survivors import duplicate_groups
from vitmem_data.workspace import Workspace
from vitmem_data.workspace.records import Entry, Recipe

CONTRADICTIONS = "contradictions.csv"
REPLACED = "replaced by another image"


def further_files(ws: Workspace, recipe: Recipe) -> list[str]:
    """What a build writes beside its usual files."""
    splits = [f"splits/{name}_{side}.csv" for name in further_split_names(recipe) for side in ("train", "test")]
    is_contradicted = (ws.folder / CONTRADICTIONS).exists() and bool(Decisions.of(ws).contradictions)
    return [*splits, *map(_validation_file, _validating_sources(ws)), *[CONTRADICTIONS] * is_contradicted]


def _validation_file(source: str) -> str:
    return f"splits/validation_{source.replace('/', '_')}.csv"


def _validating_sources(ws: Workspace) -> set[str]:
    """THINGS scores are on another scale, and the paper keeps that set to validate on."""
    kinds = ws.sources.kinds()
    return {name for name, kind in kinds.items() if kind == "things" and set(kinds.values()) != {"things"}}


def own_corpus(ws: Workspace, recipe: Recipe) -> Corpus:
    entries, decisions, validating = ws.sources.entries(), Decisions.of(ws), _validating_sources(ws)
    copies = duplicate_groups((entry for entry in entries if entry.source not in validating), decisions, recipe.keep)
    kept = _survivors(ws, copies)
    groups = {entry.digest: decisions.group(entry.digest) for entry in entries if entry.digest}
    members = [Member(entry.source, entry.mem or 0, groups[str(entry.digest)]) for entry in kept]
    assignment = SplitAssignment(ws, recipe, groups)
    sides = assignment.hold_out(members)
    rows = [_manifest_row(entry, member.group, side) for entry, member, side in zip(kept, members, sides, strict=True)]
    corpus = Corpus(
        rows, _removed(entries, kept, copies, validating), entries, [same for same in copies if len(same) > 1]
    )

    training = [place for place, side in enumerate(sides) if side == "train"]
    for name, split in assignment.further_splits([members[place] for place in training]).items():
        corpus.further_splits[name] = dict(zip(training, split, strict=True))
    used = {member.group for member in members}
    for source in validating:
        scored = (entry for entry in entries if entry.source == source and entry.mem is not None)
        corpus.tables[_validation_file(source)] = named_frame(
            entry for entry in scored if entry.digest and groups[entry.digest] not in used
        )
    if decisions.contradictions:
        corpus.tables[CONTRADICTIONS] = _contradictions(entries, decisions)
    corpus.notes += [*_notes(corpus, decisions), *filter(None, [assignment.missed_share(members, sides)])]
    return corpus


def _survivors(ws: Workspace, copies: list[list[Entry]]) -> list[Entry]:
    """Those with a score, unless no image has ever had one."""
    survivors = sorted((survivor for survivor, *_ in copies), key=lambda entry: (entry.source, entry.file))
    if scored := [entry for entry in survivors if entry.mem is not None]:
        return scored
    if replaced := [entry.file for entry in survivors if entry.replaced]:
        raise VitmemError(
            f"Every scored image of {ws.folder} has been replaced by other bytes: {some(replaced)}. Put the images "
            "back or, if the scores hold for the new ones, ingest their source again with its --scores."
        )
    if not survivors:
        raise VitmemError(f"{ws.folder} has no readable image to build from. skipped.csv says why.")
    return survivors


def _manifest_row(entry: Entry, group: str, side: str) -> ManifestRow:
    row = Row(entry.file, entry.mem, entry.source, str(entry.path), str(entry.digest), group, entry.details)
    return ManifestRow(row, side, entry.width, entry.height)


def _removed(entries: list[Entry], kept: list[Entry], copies: list[list[Entry]], validating: set[str]) -> list[Removal]:
    survivors, staying = {copy: survivor for survivor, *others in copies for copy in others}, set(kept)
    return [
        Removal(entry, _reason(entry, survivors.get(entry), validating), survivors.get(entry))
        for entry in entries
        if entry not in staying
    ]


def _reason(entry: Entry, survivor: Entry | None, validating: set[str]) -> str:
    if entry.location is None:
        return "no image"
    if entry.problem:
        return f"unreadable: {entry.problem}"
    if survivor:
        return "exact duplicate" if survivor.digest == entry.digest else "duplicate"
    if entry.source in validating:
        return "validation set"
    return REPLACED if entry.replaced else "no score"


def _notes(corpus: Corpus, decisions: Decisions) -> list[str]:
    reasons = Counter(removal.kind for removal in corpus.removed)
    notes = [f"Removed {count:,}: {reason}" for reason, count in reasons.items()]
    if REPLACED in reasons:
        notes.append(
            "If the scores hold for the images that took those places, ingest their source again with its --scores"
        )
    if len(scales := scales_among([listed.row for listed in corpus.rows])) > 1:
        notes.append(f"The scores are on different scales, which train doesn't pool: {some(scales)}. See mem_scale")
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

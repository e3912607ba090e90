"""Where the work stands. It reads only files that have changed, and waits for no other command."""

from dataclasses import dataclass

from vitmem_data.io.files import StrPath
from vitmem_data.sources.score_tables import edited_tables
from vitmem_data.sources.survey import survey
from vitmem_data.verdicts.decisions import Decisions
from vitmem_data.workspace import Workspace, open_workspace
from vitmem_data.workspace.records import SourceCounts


@dataclass(frozen=True)
class Status:
    sources: list[SourceCounts]
    searched: bool
    duplicates: int  # pairs of different files
    reviewed: int
    to_review: int
    to_settle: int  # disputes and contradictions
    built: bool
    has_scores: bool
    changed: int = 0  # image files that were added, removed, renamed or replaced since the last dedup or build

    @property
    def next_step(self) -> str:
        if not any(source.images for source in self.sources):
            return "ingest"
        if not self.searched:
            return "dedup"
        if self.to_review or self.to_settle:
            return "review"
        if not self.built:
            return "build"
        return "train" if self.has_scores else "export"


def is_built(ws: Workspace) -> bool:
    """Whether the manifest has all that the workspace has stored, and the score tables as they are."""
    sources = ws.sources.all()
    is_current = ws.builds.built_edition() == ws.edition() and (ws.folder / "manifest.csv").exists()
    return is_current and not any(edited_tables(source, sources) for source in sources.values())


def changed_files(ws: Workspace) -> int:
    changed = 0
    for source in ws.sources.all().values():
        stored = ws.sources.entries(source.name)
        if (present := survey(ws, source, stored)) is not stored:
            before, now = ({(entry.path, entry.digest) for entry in rows if entry.path} for rows in (stored, present))
            changed += len({path for path, _ in before ^ now})
    return changed


def status(workspace: StrPath) -> Status:
    ws = open_workspace(workspace)
    decisions, searched, built = Decisions.of(ws), ws.pairs.covers_all_images(), is_built(ws)
    changed = changed_files(ws) if searched or built else 0
    sources = ws.sources.counts()
    return Status(
        sources=sources,
        searched=searched and not changed,
        duplicates=len(decisions.having("duplicate")),
        reviewed=len(decisions.verdicts),
        to_review=len(decisions.open),
        to_settle=len(decisions.having("disputed")) + len(decisions.contradictions),
        built=built and not changed,
        has_scores=any(source.scores for source in sources) or ws.builds.was_published(),
        changed=changed,
    )

"""pairs.csv: every pair of files, and where it stands."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations, product
from pathlib import Path

from vitmem_data.io.csv_writer import write_csv
from vitmem_data.io.errors import VitmemError, explained, mention
from vitmem_data.io.outputs import Outputs
from vitmem_data.sources.inventory import distinct_files
from vitmem_data.verdicts.decisions import Decisions
from vitmem_data.workspace import Workspace
from vitmem_data.workspace.records import Entry, Pair

LISTED_COPIES = 10  # further identical files are paired with the first alone, which keeps the list linear
COLUMNS = ["image_a", "image_b", *Pair._fields[2:], "source_a", "source_b"]


def pair_outputs(ws: Workspace, *more: Path) -> Outputs:
    """Whichever command brings pairs.csv up to date, it counts as dedup's."""
    return Outputs("dedup", [ws.folder / "pairs.csv", *more], ws.sources.tables())


def write_pairs(outputs: Outputs, ws: Workspace, decisions: Decisions, files: dict[str, list[Entry]]) -> Counter[str]:
    """Gives how many rows have each status."""
    listed = sorted(_file_pairs(decisions, files), key=lambda row: -row[2].score)
    rows = ((a.location, b.location, *pair[2:], a.source, b.source) for a, b, pair in listed)
    write_csv(outputs.draft(ws.folder / "pairs.csv"), COLUMNS, rows)
    return Counter(pair.status for *_, pair in listed)


def update_pairs(ws: Workspace) -> None:
    """After new verdicts. They are stored already, so a pairs.csv that can't be written is no error."""
    try:
        with ws.exclusive(), pair_outputs(ws) as outputs:
            write_pairs(outputs, ws, Decisions.of(ws), distinct_files(ws.sources.paired_entries())[0])
    except (VitmemError, OSError) as error:
        mention(f"The verdicts are saved, but pairs.csv doesn't show them: {explained(error)}")


def _file_pairs(decisions: Decisions, files: dict[str, list[Entry]]) -> Iterator[tuple[Entry, Entry, Pair]]:
    for digest, copies in files.items():
        if len(copies) > 1:
            identical = Pair(
                digest, digest, 1.0, "duplicate", "B is the same bytes as A", 1.0, 0, 1.0, "[1, 0, 0, 0, 1, 0]"
            )
            yield from ((a, b, identical) for a, b in combinations(copies[:LISTED_COPIES], 2))
            yield from ((copies[0], b, identical) for b in copies[LISTED_COPIES:])
    for key, pair in decisions.pairs.items():
        for a, b in product(files.get(pair.a, [])[:LISTED_COPIES], files.get(pair.b, [])[:LISTED_COPIES]):
            yield a, b, pair._replace(status=decisions.status[key])

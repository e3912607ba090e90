"""Finding the duplicates in a workspace. Removing them is `build`'s job."""

import errno
import os
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations

from vitmem_data.finder import METHOD
from vitmem_data.io.csv_writer import write_csv
from vitmem_data.io.errors import VitmemError
from vitmem_data.io.files import StrPath, given_paths, short_hash
from vitmem_data.io.scanning import Skipped
from vitmem_data.sources.ingestion import ingest
from vitmem_data.sources.inventory import distinct_files, take_inventory
from vitmem_data.sources.names import sun_name
from vitmem_data.verdicts.decisions import Decisions
from vitmem_data.verdicts.log import handed_on
from vitmem_data.verdicts.pair_list import pair_outputs, write_pairs
from vitmem_data.workspace import Workspace, open_workspace
from vitmem_data.workspace.records import Entry, Search

NEIGHBOURS = 8
MOST_IMAGES = 5_000_000  # with that many neighbours each: their lists must fit in one entry of the cache


@dataclass(frozen=True)
class Deduplicated:
    images: int
    pairs: Counter[str]  # the rows of pairs.csv, by status
    to_review: int
    skipped: int


def dedup(
    workspace: StrPath,
    folders: StrPath | Iterable[StrPath] = (),
    *,
    neighbours: int | None = None,
    device: str | None = None,
    ray: str | None = None,
) -> Deduplicated:
    """Ingest any `folders`, then write pairs.csv and skipped.csv. Only new and changed images cost time."""
    if neighbours is not None and not 4 <= neighbours <= 100:
        raise VitmemError(f"Can't search {neighbours} neighbours. Choose from 4 to 100.")
    for folder in given_paths(folders):
        ingest("folder", folder, workspace)
    ws = open_workspace(workspace)
    with ws.exclusive(), pair_outputs(ws, ws.folder / "skipped.csv") as outputs:
        neighbours = neighbours or ws.pairs.neighbours() or NEIGHBOURS
        _check_size(ws, neighbours)
        entries, other_files = take_inventory(ws)
        files, skipped = distinct_files(entries)
        if not files and not skipped:
            raise VitmemError(f"{ws.folder} has no images yet. Add some: vitmem ingest KIND PATH -w {ws.folder}")
        namesakes = _namesakes(entries)
        unsized = any(entry.readable and not entry.width for entry in entries)
        if unsized or ws.pairs.search_name() != _search_name(files, neighbours, namesakes):
            if _search(ws, files, neighbours, device, ray, namesakes).problems:
                files, skipped = distinct_files(ws.sources.entries())
            for source in sorted({entry.source for entry in entries if entry.replaced}):
                _pass_scores_to_copies(ws, source)
        if ws.verdicts.replaced():
            _pass_verdicts_to_copies(ws)
        skipped = sorted({*skipped, *other_files})
        write_csv(outputs.draft(ws.folder / "skipped.csv"), Skipped._fields, skipped)
        decisions = Decisions.of(ws)
        pairs = write_pairs(outputs, ws, decisions, files)
    return Deduplicated(sum(map(len, files.values())), pairs, len(decisions.open), len(skipped))


def _check_size(ws: Workspace, neighbours: int) -> None:
    held = sum(source.images for source in ws.sources.counts())
    if held > (most := MOST_IMAGES * NEIGHBOURS // max(neighbours, NEIGHBOURS)):
        raise VitmemError(
            f"{ws.folder} has {held:,} images, and the limit with {neighbours} neighbours is {most:,}. "
            "Ask for fewer neighbours, or remove a source."
        )


def _search_name(digests: Iterable[str], neighbours: int, namesakes: list[tuple[str, str]]) -> str:
    return short_hash(METHOD, neighbours, "".join(sorted(digests)), namesakes)


def _namesakes(images: list[Entry]) -> list[tuple[str, str]]:
    """Data sets that drew on SUN kept its file names, even for crops."""
    digests = defaultdict(set)
    for image in images:
        if image.digest and (name := sun_name(image.file)):
            digests[name].add(image.digest)
    return sorted({pair for same in digests.values() for pair in combinations(sorted(same), 2)})


def _search(
    ws: Workspace,
    files: dict[str, list[Entry]],
    neighbours: int,
    device: str | None,
    ray: str | None,
    namesakes: list[tuple[str, str]],
) -> Search:
    from vitmem_data.finder.pipeline import find_pairs

    paths = {digest: str(copies[0].location) for digest, copies in files.items()}
    search = find_pairs(paths, ws.cache, neighbours, device, ray, namesakes)
    # What the system failed to read may be readable next time, here or as an identical copy.
    read_again = [digest for digest, reason in search.problems.items() if reason in map(os.strerror, errno.errorcode)]
    ws.pairs.save(
        _search_name(paths.keys() - search.problems.keys(), neighbours, namesakes), neighbours, search, read_again
    )
    return search


def _pass_verdicts_to_copies(ws: Workspace) -> None:
    """A judged image that was resized or saved again in its place keeps its verdicts."""
    from vitmem_data.finder.fingerprint_search import copies_among

    copies = dict(copies_among(ws.verdicts.replaced().items(), ws.cache))
    ws.verdicts.merge(handed_on(ws.verdicts.log(), copies))
    ws.verdicts.forget_replaced()


def _pass_scores_to_copies(ws: Workspace, source: str) -> None:
    """A scored image that was resized or saved again in its place keeps its score."""
    from vitmem_data.finder.fingerprint_search import copies_among

    entries = ws.sources.entries(source)
    changes = {
        entry: (str(entry.listing.digest), str(entry.digest)) for entry in entries if entry.listing and entry.replaced
    }
    copies = copies_among(changes.values(), ws.cache)
    rescored = [
        entry._replace(listing=entry.listing._replace(digest=entry.digest))
        if entry.listing and changes.get(entry) in copies
        else entry
        for entry in entries
    ]
    ws.sources.save(ws.sources.all()[source], entries, rescored)

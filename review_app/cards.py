"""Pairs and images as the browser draws them."""

import json
from dataclasses import dataclass

from review_app.state import ReviewState, shown_score
from vitmem_data.io.files import short_hash
from vitmem_data.verdicts.survivors import Ranking
from vitmem_data.workspace.records import Entry, Key, LogEntry


@dataclass(frozen=True)
class ImageCard:
    digest: str
    source: str
    file: str
    mem: float | None
    width: int | None
    height: int | None
    identical: int  # other files with the same bytes
    is_excluded: bool


@dataclass(frozen=True)
class VerdictCard:
    reviewer: str
    reviewer_id: str
    verdict: str
    time: str
    reason: str


@dataclass(frozen=True)
class PairCard:
    key: Key
    seen: str  # stands for the state that this card shows. An action names it, and applies to no other
    status: str
    is_implied: bool  # by the verdicts on other pairs
    is_contradicted: bool
    verdicts: list[VerdictCard]
    images: list[ImageCard]  # A and B
    survivor: ImageCard  # if they are duplicates
    is_chosen: bool  # whether a reviewer chose the survivor, and not the build's rules
    choices: list[str]  # those of A and B that a reviewer can make the survivor
    relation: str
    score: float
    similarity: float | None
    hash_distance: int | None
    overlap: float | None
    transform: list[float]


def image_card(state: ReviewState, file: Entry) -> ImageCard:
    digest = str(file.digest)
    identical, is_excluded = len(state.files[digest]) - 1, digest in state.around(digest).decisions.excluded
    return ImageCard(digest, file.source, file.file, file.mem, file.width, file.height, identical, is_excluded)


def verdict_card(state: ReviewState, entry: LogEntry) -> VerdictCard:
    return VerdictCard(state.label(entry.reviewer_id), entry.reviewer_id, entry.verdict, entry.time, entry.reason)


def image_seen(state: ReviewState, digest: str) -> str:
    """It stands for what reviewers have said of the image by itself."""
    return short_hash([entry.action for entry in state.around(digest).decisions.image_verdicts.get(digest, [])])


def best_file(state: ReviewState, digest: str) -> Entry:
    """The file that stands for all with these bytes."""
    return next(file for file in state.around(digest).group_of(digest) if file.digest == digest)


def pair_card(state: ReviewState, key: Key) -> PairCard:
    around = state.around(key[0])
    decisions = around.decisions
    pair, status, entries = decisions.pairs[key], decisions.status[key], list(decisions.verdicts.get(key, {}).values())
    files = [best_file(state, digest) for digest in (pair.a, pair.b)]
    rivals = [*files, *(around.group_of(digest)[0] for digest in key)]
    # A choice made on a disputed pair counts as soon as the dispute ends in a duplicate.
    choices = [(entry.time, entry.keep) for entry in entries if entry.verdict == "duplicate" and entry.keep]
    choices += [
        (time, file.digest) for file in rivals if file.digest and (time := decisions.preferred.get(file.digest))
    ]
    preferred = {digest: time for time, digest in sorted(choices)}
    survivor = Ranking(rivals, decisions, state.keep, preferred).best_first()[0]
    is_chosen = survivor.digest in preferred
    eligible = [file for file in files if file.mem is not None or survivor.mem is None]
    return PairCard(
        key=key,
        seen=short_hash(key, status, [entry.action for entry in entries], survivor.digest, is_chosen),
        status=status,
        is_implied=not entries and status != pair.status,
        is_contradicted=around.contradicted.issuperset(key),
        verdicts=[verdict_card(state, entry) for entry in entries],
        images=[image_card(state, file) for file in files],
        survivor=image_card(state, survivor),
        is_chosen=is_chosen,
        choices=[str(file.digest) for file in eligible if file.digest not in decisions.excluded],
        relation=pair.relation,
        score=shown_score(pair),
        similarity=pair.similarity,
        hash_distance=pair.hash_distance,
        overlap=pair.overlap,
        transform=json.loads(pair.transform),
    )

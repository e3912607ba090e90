"""What a workspace stores."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from vitmem_data.io.rows import NO_DETAILS, NOTHING, Details

Kind = Literal["lamem", "memcat", "cvpr2011", "figrim", "things", "folder"]
Key = tuple[str, str]  # the digests of a pair, the smaller first

PAPER_ORDER = ("memcat", "figrim", "isola", "lamem", "larger")
RELIABLE_SCORE = 0.5  # below it, the transform of a pair that a person judged means nothing


def key_of(a: str, b: str) -> Key:
    return (a, b) if a < b else (b, a)


class Source(NamedTuple):
    name: str
    kind: Kind
    root: Path  # of its images
    origin: Path  # the folder that was ingested. It is the root too, except where the images had to be extracted
    tables: Mapping[Path, str] = NOTHING  # where its scores came from, with the digest that each file had then
    column: str | None = None  # of the scores, if the user named it
    originals: Path | None = None  # a folder of SUN photos


class Listing(NamedTuple):
    """What a source's table says about one image."""

    name: str  # as the table writes it
    mem: float | None
    details_json: str = "{}"  # most commands never look inside
    digest: str | None = None  # of the image that it was joined to, and with which it stays

    @property
    def details(self) -> Details:
        return Details.from_json(self.details_json)


class Entry(NamedTuple):
    """A row of a source: a file, a listing, or both. Everything from `path` on is None without a file."""

    source: str
    file: str
    listing: Listing | None = None
    path: str | None = None  # below the source's root, or below its originals
    location: str | None = None
    stamp: str | None = None
    digest: str | None = None
    width: int | None = None  # known once the finder has seen it
    height: int | None = None
    problem: str | None = None
    original: bool = False  # whether it is a SUN photo in place of the source's crop

    @property
    def replaced(self) -> bool:
        """Whether other bytes have taken the place of the image that was scored."""
        return bool(self.listing and self.digest and self.listing.digest not in (None, self.digest))

    @property
    def mem(self) -> float | None:
        return self.listing.mem if self.listing and not self.replaced else None

    @property
    def details(self) -> Details:
        return self.listing.details if self.listing and not self.replaced else NO_DETAILS

    @property
    def readable(self) -> bool:
        return bool(self.digest and not self.problem)


class SourceCounts(NamedTuple):
    name: str
    rows: int
    images: int
    scores: int
    unreadable: int


class Pair(NamedTuple):
    """Two contents and the evidence. `transform` is a 2×3 matrix as a JSON list, from B's unit square to A's."""

    a: str
    b: str
    score: float
    status: str
    relation: str
    similarity: float | None = None
    hash_distance: int | None = None
    overlap: float | None = None
    transform: str = "[]"

    @property
    def key(self) -> Key:
        return key_of(self.a, self.b)

    @property
    def alignment(self) -> list[float]:
        """The transform's six values, or none if it can't be relied on."""
        return json.loads(self.transform) if self.score >= RELIABLE_SCORE else []


class Search(NamedTuple):
    """What the finder learned about a set of images, by their digests."""

    pairs: list[Pair]
    sizes: dict[str, tuple[int, int]]
    problems: dict[str, str]


class Reviewer(NamedTuple):
    """One person. Two may have the same name, and a spreadsheet may garble one, so the `id` tells them apart."""

    name: str
    id: str


class LogEntry(NamedTuple):
    """A verdict on a pair, or on one image, which is then both `a` and `b`."""

    time: str
    reviewer: str
    verdict: str  # or "undo", which cancels its action's entry on this pair
    a: str
    b: str
    keep: str  # the digest of the copy that the reviewer wants to survive, if they chose
    settles: int  # whether it replaces the other reviewers' earlier verdicts too
    action: str  # shared by the entries that one key press or click made
    reviewer_id: str = ""
    reason: str = ""  # for an exclusion

    @property
    def key(self) -> Key:
        return self.a, self.b

    @property
    def is_on_pair(self) -> bool:
        return self.a != self.b


class Skip(NamedTuple):
    """A pair that a reviewer has put off. It says nothing about the images, so it is no part of the log."""

    reviewer_id: str
    action: str
    a: str
    b: str
    status: str  # that the pair had. With another, it is a new question
    log_length: int  # at the time, which places the skip among the verdicts

    @property
    def key(self) -> Key:
        return self.a, self.b


class Recipe(NamedTuple):
    """The settings of a build."""

    seed: int = 0
    test_share: float = 0.1
    folds: int = 0
    draws: int = 0
    keep: tuple[str, ...] = PAPER_ORDER

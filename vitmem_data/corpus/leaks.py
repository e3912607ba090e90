"""The one leak check: which test images are training images, or related to one."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypedDict

from vitmem_data.compute.groups import Groups
from vitmem_data.corpus.relations import Basis, SplitImage, decisions_about
from vitmem_data.io.errors import counted
from vitmem_data.sources.names import NameIndex, source_word, sun_name
from vitmem_data.verdicts.decisions import Decisions
from vitmem_data.workspace import Workspace, cache_folder
from vitmem_data.workspace.records import key_of

BASES: dict[Basis, str] = {
    "pixels": "by their pixels",
    "fingerprint": "by the run's fingerprints",
    "sha256": "only as exact files, by SHA-256",
    "name": "only by name",
}


class Leak(NamedTuple):
    train: int  # the place of one training image that it matches
    kind: str


class Compared(TypedDict):
    """How many images of each side were compared on each basis."""

    train: dict[Basis, int]
    test: dict[Basis, int]


class Leaks(NamedTuple):
    by_test: dict[int, Leak]  # by the test image's place
    compared: Compared

    def within(self, start: int, size: int) -> "Leaks":
        """For a stretch of the test images."""
        inside = {place - start: leak for place, leak in self.by_test.items() if start <= place < start + size}
        return Leaks(inside, self.compared)


def find_leaks(
    train: Sequence[SplitImage], test: Sequence[SplitImage], ws: Workspace | None, device: str | None = None
) -> Leaks:
    """Each leak is of the closest kind that applies. A name counts only where the content can't be compared."""
    has_files = all(any(image.location for image in side) for side in (train, test))
    decisions = decisions_about([*train, *test] if has_files else [], ws, device)
    leaks: dict[int, Leak] = {}

    def add(kind: str, matches: Mapping[int, int]) -> None:
        for place, trained in matches.items():
            leaks.setdefault(place, Leak(trained, kind))

    for kind, groups in (
        ("same bytes", Groups()),
        ("duplicate", decisions.chains),
        ("same scene", Groups(decisions.having("duplicate", "same_scene"))),
        ("unreviewed", decisions.related),
    ):
        add(
            kind,
            _sharing(*([image.row.digest and groups[image.row.digest] for image in side] for side in (train, test))),
        )
    unmatched = {place: image for place, image in enumerate(test) if place not in leaks}
    add("fingerprint", _recognised(train, unmatched, decisions, cache_folder(ws), device))
    add("same name", _same_names(train, test))
    add("same name", _sharing(*([sun_name(image.row.file) for image in side] for side in (train, test))))
    add("same group", _same_groups(train, test, decisions))
    add("same group", _sharing(*([image.row.details.group for image in side] for side in (train, test))))
    return Leaks(dict(sorted(leaks.items())), {"train": _bases(train), "test": _bases(test)})


def is_by_content(compared: Compared) -> bool:
    """Whether copies would have been found too."""
    return {*compared["train"], *compared["test"]} <= {"pixels", "fingerprint"}


def what_was_compared(compared: Compared) -> str:
    def side(counts: dict[Basis, int], noun: str) -> str:
        return ", ".join(f"{counted(count, noun)} {BASES[basis]}" for basis, count in counts.items())

    return f"Compared {side(compared['train'], 'training image')}, and {side(compared['test'], 'test image')}."


def _bases(images: Sequence[SplitImage]) -> dict[Basis, int]:
    counts = Counter(image.basis for image in images)
    return {basis: counts[basis] for basis in BASES if counts[basis]}


def _sharing(train_keys: Sequence[str | None], test_keys: Sequence[str | None]) -> dict[int, int]:
    trained = {key: place for place, key in enumerate(train_keys) if key}
    return {place: trained[key] for place, key in enumerate(test_keys) if key in trained}


def _same_groups(train: Sequence[SplitImage], test: Sequence[SplitImage], decisions: Decisions) -> dict[int, int]:
    """A group from an earlier build no longer holds for images that a reviewer has told apart since."""
    sharing = _sharing(*([image.row.group for image in side] for side in (train, test)))
    judged = {digest for key in decisions.having("different") for digest in key}
    return {
        place: trained
        for place, trained in sharing.items()
        if not (test[place].row.has_built_group and judged & {test[place].row.digest, train[trained].row.digest})
    }


def _recognised(
    train: Sequence[SplitImage], test: Mapping[int, SplitImage], decisions: Decisions, cache: Path, device: str | None
) -> dict[int, int]:
    """Where one side's files are gone. Either side may be a run."""
    trained = {image.row.digest: place for place, image in enumerate(train)}
    matches = _by_fingerprint(test.values(), train, cache, device)
    matches |= {gone: present for present, gone in _by_fingerprint(train, test.values(), cache, device).items()}
    return {
        place: trained[match]
        for place, image in test.items()
        if (match := matches.get(image.row.digest))
        and decisions.status.get(key_of(match, image.row.digest)) != "different"
    }


def _by_fingerprint(
    present: Iterable[SplitImage], gone: Iterable[SplitImage], cache: Path, device: str | None
) -> dict[str, str]:
    paths = {image.row.digest: image.location for image in present if image.location}
    fingerprints = {image.row.digest: image.fingerprint for image in gone if image.fingerprint and not image.location}
    if not (paths and fingerprints):
        return {}
    from vitmem_data.finder.fingerprint_search import recognise

    return recognise(paths, fingerprints, cache, device)


def _same_names(train: Sequence[SplitImage], test: Sequence[SplitImage]) -> dict[int, int]:
    if all(image.location or image.fingerprint for image in (*train, *test)):
        return {}
    places = defaultdict(list)
    for place, image in enumerate(train):
        places[image.row.file].append(place)
    index, matches = NameIndex(places), {}
    for place, image in enumerate(test):
        namesakes = (trained for name in index.find(image.row.file).paths for trained in places[name])
        if (match := next((trained for trained in namesakes if _may_be_one(train[trained], image)), None)) is not None:
            matches[place] = match
    return matches


def _may_be_one(a: SplitImage, b: SplitImage) -> bool:
    """Of two images with one name. Two sources may use it for different ones."""
    if len({source_word(a.row.source), source_word(b.row.source)} - {""}) > 1:
        return False
    bases = {a.basis, b.basis}
    # Other bytes may be a resized copy, but only their score then speaks for it.
    return "name" in bases or ("sha256" in bases and a.row.mem is not None and a.row.mem == b.row.mem)

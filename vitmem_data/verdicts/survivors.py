"""Which copy of an image stays in the corpus."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from vitmem_data.io.files import ends_like_a_jpeg
from vitmem_data.verdicts.borders import bordered
from vitmem_data.verdicts.decisions import Decisions
from vitmem_data.workspace.records import Entry

SIZE_CRITERIA = {"larger": 1, "smaller": -1}


class Ranking:
    """The rules that choose among some copies. `preferred` may anticipate a verdict."""

    def __init__(
        self,
        copies: Sequence[Entry],
        decisions: Decisions,
        keep: Sequence[str],
        preferred: dict[str, str] | None = None,
    ) -> None:
        self._copies, self._keep, self._excluded = copies, keep, decisions.excluded
        self._preferred = decisions.preferred if preferred is None else preferred
        self._bordered = bordered(copies, decisions)

    def best_first(self) -> list[Entry]:
        by_name = sorted(self._copies, key=lambda image: (image.source, image.file))
        return sorted(by_name, key=lambda image: [*self._merits(image).values()], reverse=True)

    def why_preferred(self, survivor: Entry, copy: Entry) -> str:
        """The first rule that tells the two apart, as a clause about the survivor."""
        own, other = self._merits(survivor), self._merits(copy)
        return next((rule for rule in own if own[rule] != other[rule]), "its name comes first")

    def _merits(self, image: Entry) -> dict[str, Any]:
        """The rules in their order, each with a value that is higher for the better copy."""
        merits: dict[str, Any] = {
            "it is not excluded": image.digest not in self._excluded,
            "it has a score": image.mem is not None,
            "a reviewer chose it": self._preferred.get(image.digest or "", ""),
        }
        for rule in (*self._keep, "larger"):
            if rule in SIZE_CRITERIA:
                merits["it has no added border"] = image.digest not in self._bordered
                merits[f"it is {rule}"] = SIZE_CRITERIA[rule] * (image.width or 0) * (image.height or 0)
            else:
                merits[f"the build prefers {rule}"] = image.source == rule
        return merits | {"its file is complete": not _is_incomplete(image.location, image.stamp)}


@cache
def _is_incomplete(location: str | None, stamp: str | None) -> bool:
    with suppress(OSError):
        if location and location.lower().endswith((".jpg", ".jpeg")) and not ends_like_a_jpeg(location):
            from vitmem_data.io.images import is_cut_short

            return is_cut_short(location)
    return False


def duplicate_groups(images: Iterable[Entry], decisions: Decisions, keep: Sequence[str]) -> list[list[Entry]]:
    """The readable images in groups of copies, each with its survivor first. Most groups have one member."""
    chains = defaultdict(list)
    for image in images:
        if image.digest and not image.problem:
            chains[decisions.duplicates[image.digest]].append(image)
    return [group for chain in chains.values() for group in _groups_in(chain, decisions, keep)]


def _groups_in(chain: list[Entry], decisions: Decisions, keep: Sequence[str]) -> Iterator[list[Entry]]:
    """The best image survives for all that show the same thing, then the best of the rest, and so on."""
    left = Ranking(chain, decisions, keep).best_first() if len(chain) > 1 else chain
    while left:
        best = str(left[0].digest)
        same = {best, *decisions.links.get(best, ())}
        if any(image.digest not in same for image in left):
            from vitmem_data.verdicts.sameness import same_as

            same = same_as(best, decisions)
        yield [image for image in left if image.digest in same]
        left = [image for image in left if image.digest not in same]


def without_excluded(groups: Iterable[list[Entry]], decisions: Decisions) -> list[list[Entry]]:
    """The groups that still have copies to merge."""
    left = ([image for image in group if image.digest not in decisions.excluded] for group in groups if len(group) > 1)
    return [group for group in left if len(group) > 1]


def overlap_table(groups: Iterable[list[Entry]]) -> Counter[tuple[str, str]]:
    """The paper's table: the copies removed from each source, by the source of their survivor."""
    return Counter((copy.source, survivor.source) for survivor, *copies in groups for copy in copies)

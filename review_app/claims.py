"""Which pairs are on whose screen, so that reviewers share the work."""

import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

from vitmem_data.workspace.records import Key

SECONDS = 150  # an open tab renews its claim all the time, but only once a minute while it is in the background


class Claim(NamedTuple):
    reviewer_id: str
    keys: set[Key]
    renewed: float


class Claims:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._by_tab: dict[str, Claim] = {}

    def hold(self, tab: str, reviewer_id: str, keys: Iterable[Key]) -> None:
        """These take the place of what the tab held before."""
        now = self._clock()
        self._by_tab = {other: claim for other, claim in self._by_tab.items() if now - claim.renewed < SECONDS}
        self._by_tab[tab] = Claim(reviewer_id, set(keys), now)

    def of_others(self, tab: str, reviewer_id: str) -> set[Key]:
        now = self._clock()
        return {
            key
            for other, claim in self._by_tab.items()
            if other != tab and claim.reviewer_id != reviewer_id and now - claim.renewed < SECONDS
            for key in claim.keys
        }

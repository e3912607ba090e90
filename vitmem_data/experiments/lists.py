"""Dividing both sets into lists that match each other.

Equal parts are a symmetric problem on which branch and bound stalls, so this anneals: it swaps images between lists
and, if that is not enough, trades them for unchosen ones at a slowly falling price in the gap.
"""

import numpy as np

from vitmem_data.compute.parallel import progress
from vitmem_data.experiments.matching import MARGIN, Match, Sets
from vitmem_data.experiments.problem import Problem, pooled_spread, standardised

SWAPS = 6000
TRADES = 18_000
HEATS = 5, 0.5  # at the start and the end of the swaps, and again of the trades
PRICES = 5, 0.7  # of the gap, at the first and the last trade
KEPT_GAP = 0.9  # the least share of the gap that trades must leave
MOVERS = 24  # of one cell, that are tried in one step
UNCHOSEN = -1


def divided(problem: Problem, found: Match, rng: np.random.Generator) -> tuple[list[Sets], float]:
    """The first lists that meet the tolerance, or else the closest, and their largest difference in SD."""
    if problem.lists == 1:
        return [found.sets], 0
    division, tolerance = Division(problem, found, rng), MARGIN * problem.tolerance
    closest, least, smallest_gap = division.lists(), division.mismatch(), KEPT_GAP * division.differences()[-1]
    heats = np.concatenate([np.geomspace(*HEATS, SWAPS), np.geomspace(*HEATS, TRADES)])
    prices = [None] * SWAPS + np.geomspace(*PRICES, TRADES).tolist()
    with progress("Matching lists", len(prices)) as bar:
        for heat, price in zip(heats, prices, strict=True):
            if least <= tolerance:
                break
            if division.step(heat, price) and (mismatch := division.mismatch()) < least:
                *imbalances, gap = division.differences()
                if price is None or (gap >= smallest_gap and np.abs(imbalances).max(initial=0) <= tolerance):
                    closest, least = division.lists(), mismatch
            bar.update()
    return closest, least


class Division:
    """A cell is one list of one set: first the high set's, then the low set's. Moves keep each cell's categories."""

    def __init__(self, problem: Problem, found: Match, rng: np.random.Generator) -> None:
        sets, reserve = found.sets, found.shortlist
        self.count, self.rng = problem.lists, rng
        self.images = np.unique(np.concatenate([*sets, *reserve]))
        self.strata = problem.strata[self.images]
        self.covariates, self.mem = problem.covariates[self.images], standardised(problem.mem)[self.images]
        self.cells = np.full(len(self.images), UNCHOSEN)
        for side, own in enumerate(sets):
            places = np.searchsorted(self.images, own)
            dealt = places[np.argsort(self.strata[places], kind="stable")]
            self.cells[dealt] = side * self.count + np.arange(len(own)) % self.count
        self.is_reserve = [np.isin(self.images, own) for own in reserve]
        self.conflicts = problem.conflicts(self.images, self.images)
        self.blockers = self.conflicts[self.cells != UNCHOSEN].sum(0)
        # A trade also moves the mean that cells are compared with: that of all cells or, for the score, of one set's.
        self.weights = np.append(np.full(self.covariates.shape[1], 1 - 0.5 / self.count), 1 - 1 / self.count)
        self._rescale()

    def lists(self) -> list[Sets]:
        return [
            Sets(self.images[self.cells == number], self.images[self.cells == self.count + number])
            for number in range(self.count)
        ]

    def mismatch(self) -> float:
        """The largest difference between two cells in a covariate, or between two lists of one set in score."""
        scores = np.ptp(self.means[:, -1].reshape(2, -1), axis=1)
        return float(np.append(np.ptp(self.means[:, :-1], axis=0), scores).max())

    def differences(self) -> np.ndarray:
        """The whole high set less the low one, in each covariate and then in score."""
        return self.means[: self.count].mean(0) - self.means[self.count :].mean(0)

    def step(self, heat: float, price: float | None) -> bool:
        """Make the best move for one cell, unless it does more harm than the heat allows. A trade needs a price."""
        cell = int(self.rng.integers(2 * self.count))
        side, members = cell // self.count, np.flatnonzero(self.cells == cell)
        movers = self.rng.permutation(members)[: min(MOVERS, max(len(members) // 2, 1))]
        is_partner = (self.cells // self.count == side) & (self.cells != cell)
        if price is not None:
            is_partner |= (self.cells == UNCHOSEN) & self.is_reserve[side] & (self.blockers <= 1)
        partners = np.flatnonzero(is_partner)
        is_trade = self.cells[partners] == UNCHOSEN

        deviations = self._deviations() * len(members)  # as sums, so that one heat and price suit any length of list
        shifts = self.features[partners] - self.features[movers, None]
        pulls = deviations[cell] - np.where(is_trade[:, None], 0, deviations[self.cells[partners]])
        harms = (shifts * (2 * pulls + shifts * np.where(is_trade[:, None], self.weights, 2))).sum(2)
        harms += (price or 0) * is_trade * shifts[..., -1] * (1 if side else -1)
        is_blocked = is_trade & (self.blockers[partners] > self.conflicts[np.ix_(movers, partners)])
        harms[is_blocked | (self.strata[movers, None] != self.strata[partners])] = np.inf
        mover, partner = np.unravel_index(harms.argmin(), harms.shape)
        if harms[mover, partner] > heat * self.rng.exponential():
            return False
        self._exchange(int(movers[mover]), int(partners[partner]))
        return True

    def _deviations(self) -> np.ndarray:
        deviations = self.means - self.means.mean(0)
        scores = self.means[:, -1].reshape(2, -1)
        deviations[:, -1] = (scores - scores.mean(1, keepdims=True)).ravel()
        return deviations

    def _exchange(self, mover: int, partner: int) -> None:
        self.cells[[mover, partner]] = self.cells[[partner, mover]]
        if self.cells[mover] == UNCHOSEN:
            self.blockers += self.conflicts[partner].astype(int) - self.conflicts[mover]
            self._rescale()
        else:
            for cell in self.cells[[mover, partner]]:
                self.means[cell] = self.features[self.cells == cell].mean(0)

    def _rescale(self) -> None:
        """Covariates count in the smaller of the candidates' and the sets' standard deviations."""
        spread = pooled_spread(*(self.covariates[self.cells // self.count == side] for side in (0, 1)))
        self.features = np.column_stack([self.covariates / spread.clip(1e-3, 1), self.mem])
        self.means = np.array([self.features[self.cells == cell].mean(0) for cell in range(2 * self.count)])

"""Choosing the two sets: an integer programme that maximises their gap in score under the constraints of a match.

Most candidates have no chance, and the programme without whole numbers tells which. Only the rest are embedded,
compared with each other and given to the solver.
"""

import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, linprog, milp

from vitmem_data.experiments.conflicts import covering_cliques, has_room
from vitmem_data.experiments.problem import Problem, pooled_spread, standardised

SHORTEST_SHORTLIST = 200  # for each set
LONGEST_SHORTLIST = 6000
SHORTFALL = 0.01  # the solver stops once it has proved that no gap is this much larger
NODES = 200  # or after this much branching, which unlike seconds is the same on a busy machine
SECONDS, TRIAL_SECONDS = 60, 5  # for requests at the edge of the possible, where it might never get to branch
TIGHTENINGS = 6
MARGIN = 0.98  # of the tolerance, so that rounding never puts a difference over it


class Sets(NamedTuple):
    """Places among the candidates."""

    high: np.ndarray
    low: np.ndarray


def joined(lists: Sequence[Sets]) -> Sets:
    return Sets(*map(np.concatenate, zip(*lists, strict=True)))


class Match(NamedTuple):
    sets: Sets
    shortlist: Sets
    ran_out_of_time: bool


def matched_sets(problem: Problem, is_trial: bool = False) -> Match | None:
    """None if none were found. A trial settles for the first that it finds."""
    if (merit := _merit(problem)) is None:
        return None
    seconds: float = TRIAL_SECONDS if is_trial else SECONDS
    for shortlist, is_last in _shortlists(problem, merit):
        programme = Programme(problem, shortlist, seconds)
        if not programme.keep_apart():
            continue
        shares = programme.shares()
        sets = None
        if shares is not None and (is_last or not _needs_more(shortlist, shares)):
            sets = _within_tolerance(programme, shares, is_trial)
        if sets:
            return Match(sets, shortlist, programme.seconds <= 0)
        if (seconds := programme.seconds) <= 0:
            break
    return None


class Programme:
    """It has a variable for each shortlisted image of either set, and one for the number of blocks of each stratum."""

    def __init__(self, problem: Problem, shortlist: Sets, seconds: float = SECONDS) -> None:
        self.seconds = seconds  # that the solver has left
        self.problem, self.images = problem, np.concatenate(shortlist)
        self.is_high = np.arange(len(self.images)) < len(shortlist.high)
        self.strata = int(problem.strata.max()) + 1
        weights = np.where(self.is_high, 1 / problem.high, -1 / problem.low) * max(problem.high, problem.low)
        self.costs = self._widened((standardised(problem.mem)[self.images] * -weights)[None]).toarray()[0]
        self.differences = self._widened(problem.covariates[self.images].T * weights)
        self.limits = np.full(problem.covariates.shape[1], MARGIN * problem.tolerance * max(problem.high, problem.low))
        self.upper = np.concatenate([np.ones(len(self.images)), np.full(self.strata, problem.blocks)])
        self.constraints = [self._counts()]

    def _widened(self, rows: np.ndarray | sparse.csr_array) -> sparse.csr_array:
        return sparse.hstack([sparse.csr_array(rows), sparse.csr_array((rows.shape[0], self.strata))], "csr")

    def _counts(self) -> LinearConstraint:
        """Each stratum gives whole blocks, and these add up to the sets' sizes."""
        problem, count = self.problem, len(self.images)
        rows = problem.strata[self.images] + self.strata * ~self.is_high
        members = sparse.csr_array((np.ones(count), (rows, np.arange(count))), (2 * self.strata, count))
        block = np.array([[problem.high], [problem.low]]) / problem.blocks
        matrix = sparse.block_array(
            [[members, -sparse.kron(block, sparse.eye_array(self.strata))], [None, np.ones((1, self.strata))]]
        )
        totals = np.append(np.zeros(2 * self.strata), problem.blocks)
        return LinearConstraint(matrix.tocsr(), totals, totals)

    def keep_apart(self) -> bool:
        """At most one of each clique of look-alikes, which bounds the gap far better than one of each pair.

        False if there is plainly no room, which the solver could take hours to prove.
        """
        conflicts = self.problem.conflicts(self.images, self.images)
        if not has_room(conflicts, self.problem.high + self.problem.low):
            return False
        if cliques := list(covering_cliques(conflicts)):
            places = np.repeat(np.arange(len(cliques)), list(map(len, cliques))), np.concatenate(cliques)
            members = sparse.csr_array((np.ones(len(places[0])), places), (len(cliques), len(self.images)))
            self.constraints.append(LinearConstraint(self._widened(members), -np.inf, 1))
        return True

    def shares(self) -> np.ndarray | None:
        """How much of each image would be chosen, if images could be divided."""
        return self._solved(is_whole=False, options={})

    def sets(self, shortfall: float) -> Sets | None:
        chosen = self._solved(is_whole=True, options={"mip_rel_gap": shortfall, "node_limit": NODES})
        if chosen is None:
            return None
        return Sets(*(np.sort(self.images[(chosen > 0.5) & side]) for side in (self.is_high, ~self.is_high)))

    def _solved(self, is_whole: bool, options: dict[str, float]) -> np.ndarray | None:
        balance = [LinearConstraint(self.differences, -self.limits, self.limits)] if len(self.limits) else []
        start = time.monotonic()
        result = milp(
            self.costs,
            integrality=int(is_whole),
            bounds=Bounds(0, self.upper),
            constraints=[*self.constraints, *balance],
            options=options | {"time_limit": max(self.seconds, 0)},
        )
        self.seconds -= time.monotonic() - start
        return None if result.x is None else result.x[: len(self.images)]


def _merit(problem: Problem) -> np.ndarray | None:
    """Each score, less the price of the imbalance that its image brings. None if no sets can match."""
    everyone = np.arange(len(problem.mem))
    programme = Programme(problem, Sets(everyone, everyone))
    [counts] = programme.constraints
    result = linprog(
        programme.costs,
        sparse.vstack([programme.differences, -programme.differences]),
        np.tile(programme.limits, 2),
        counts.A,
        counts.lb,
        np.column_stack([np.zeros_like(programme.upper), programme.upper]),
        options={"presolve": False},  # it finds nothing here, in a time that grows with the square of the candidates
    )
    if not result.success:
        return None
    above, below = np.split(result.ineqlin.marginals, 2)
    return standardised(problem.mem) + problem.covariates @ (above - below)


def _shortlists(problem: Problem, merit: np.ndarray) -> Iterator[tuple[Sets, bool]]:
    """Ever longer ones, each with its best images first, and whether it is the last."""
    rankings = (
        _ranking(merit, problem.strata, problem.low / problem.high),
        _ranking(-merit, problem.strata, problem.high / problem.low),
    )
    lengths = np.maximum([3 * problem.high, 3 * problem.low], SHORTEST_SHORTLIST)
    longest = min(len(merit), LONGEST_SHORTLIST)
    while True:
        is_last = bool(lengths.min() >= longest)
        yield (
            Sets(*(ranking[: min(length, longest)] for ranking, length in zip(rankings, lengths, strict=True))),
            is_last,
        )
        if is_last:
            return
        lengths *= 2


def _ranking(merit: np.ndarray, strata: np.ndarray, partners: float) -> np.ndarray:
    """By the gap to the partner that an image would have, as the best and worst of its stratum are paired in turn."""
    order = np.lexsort((-merit, strata))
    first, end = (np.searchsorted(strata[order], strata[order], side) for side in ("left", "right"))
    turn = np.arange(len(order)) - first
    partner = order[np.maximum(end - 1 - (turn * partners).astype(int), first)]
    return order[np.argsort(merit[partner] - merit[order], kind="stable")]


def _needs_more(shortlist: Sets, shares: np.ndarray) -> bool:
    """Whether look-alikes push a tenth of a set into the last third of its shortlist."""
    return any(own[len(own) * 2 // 3 :].sum() > own.sum() / 10 for own in np.split(shares, [len(shortlist.high)]))


def _within_tolerance(programme: Programme, shares: np.ndarray, is_trial: bool) -> Sets | None:
    """The sets may vary less than the candidates, and must match by their own standard deviation too."""
    problem, loosest = programme.problem, programme.limits
    likely = (
        programme.images[side][np.argsort(-shares[side], kind="stable")[:size]]
        for side, size in ((programme.is_high, problem.high), (~programme.is_high, problem.low))
    )
    spread = pooled_spread(*(problem.covariates[own] for own in likely))
    for _ in range(TIGHTENINGS):
        programme.limits = np.minimum(programme.limits, loosest * 0.9 * spread)
        if not (sets := programme.sets(np.inf if is_trial else SHORTFALL)):
            return None
        high, low = (problem.covariates[own] for own in sets)
        spread = pooled_spread(high, low)
        if (np.abs(high.mean(0) - low.mean(0)) <= problem.tolerance * spread + 1e-9).all():
            return sets if problem.mem[sets.high].mean() > problem.mem[sets.low].mean() else None
    return None

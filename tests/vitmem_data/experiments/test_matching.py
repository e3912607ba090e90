import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import LinearConstraint, milp

from vitmem_data.experiments import matching
from vitmem_data.experiments.lists import divided
from vitmem_data.experiments.matching import joined, matched_sets
from vitmem_data.experiments.problem import Problem
from vitmem_data.experiments.relaxing import relaxations


def synthetic(seed, size=150, high=12, low=12, lists=1, **changes):
    """The score goes with every covariate, and a third of the images have look-alikes."""
    rng = np.random.default_rng(seed)
    light, area, kind = rng.normal(size=size), rng.lognormal(size=size), rng.integers(3, size=size)
    vectors = rng.normal(size=(size, 64))
    vectors[: size // 3] += 2 * rng.normal(size=(10, 64))[rng.integers(10, size=size // 3)]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    given = {
        "mem": 50 + 10 * (0.5 * light + 0.2 * area + 0.5 * kind + rng.normal(size=size)),
        "numeric": {"light": light, "area": area},
        "categorical": {"kind": kind},
        "groups": rng.integers(3 * size, size=size),
        "vectors": vectors.__getitem__,
        "alike": 0.5,
        "tolerance": 0.05,
    }
    return Problem(high=high, low=low, lists=lists, **given | changes)


def gap(problem, sets):
    return problem.mem[sets.high].mean() - problem.mem[sets.low].mean()


def check(problem, sets):
    chosen = np.concatenate(sets)
    assert (len(sets.high), len(sets.low)) == (problem.high, problem.low)
    assert len({*problem.groups[chosen]}) == len(chosen)
    assert np.triu(problem.vectors(chosen) @ problem.vectors(chosen).T, 1).max() <= problem.alike
    for values in problem.numeric.values():
        high, low = values[sets.high], values[sets.low]
        within = np.sqrt((high.var() * len(high) + low.var() * len(low)) / (len(chosen) - 2))
        assert abs(high.mean() - low.mean()) <= 0.05 * min(values.std(), within)


@settings(max_examples=5)
@given(st.integers(0, 1000), st.sampled_from([(12, 12, 1), (18, 12, 1), (24, 12, 2), (20, 20, 2)]))
def test_sets_and_lists_meet_every_constraint(seed, sizes):
    problem = synthetic(seed, 150, *sizes)
    found = matched_sets(problem)
    lists, mismatch = divided(problem, found, np.random.default_rng(seed))
    check(problem, found.sets)
    check(problem, joined(lists))
    assert gap(problem, joined(lists)) >= 0.9 * gap(problem, found.sets) > problem.mem.std()
    cells = [cell for own in lists for cell in own]
    assert len({tuple(np.bincount(problem.categorical["kind"][cell], minlength=3) / len(cell)) for cell in cells}) == 1
    differences = np.ptp([problem.covariates[cell].mean(0) for cell in cells], axis=0)
    assert differences.max() <= 0.05 if len(lists) == 1 else differences.max() <= mismatch <= 0.1


def test_the_shortlist_loses_no_gap_and_spares_most_embeddings():
    everyone, asked = synthetic(0, 3000, 30, 30), set()
    problem = synthetic(
        0,
        3000,
        30,
        30,
        groups=np.arange(3000),
        vectors=lambda some: asked.update(some) or np.eye(3000, dtype="f")[some],
    )
    sets = matched_sets(problem).sets
    assert len(asked) <= 400
    rows = np.vstack([everyone.covariates.T, np.eye(3)[everyone.categorical["kind"]].T])
    limits = 30 * np.array([0.05, 0.05, 0, 0, 0])
    constraints = [
        LinearConstraint(np.hstack([rows, -rows]), -limits, limits),
        LinearConstraint(np.kron(np.eye(2), np.ones(3000)), 30, 30),
    ]
    plain = milp(
        np.append(-problem.mem, problem.mem), bounds=(0, 1), constraints=constraints, options={"presolve": False}
    )
    assert gap(problem, sets) == pytest.approx(-plain.fun / 30, rel=0.02)


def test_look_alikes_at_the_top_dont_crowd_out_the_rest():
    mem = np.linspace(1, 0, 1000)
    groups = np.where(np.arange(1000) < 300, 0, np.arange(1000))
    problem = synthetic(0, 1000, 5, 5, mem=mem, numeric={}, categorical={}, groups=groups, alike=1)
    assert gap(problem, matched_sets(problem).sets) == pytest.approx(mem[[0, 300, 301, 302, 303]].mean(), rel=0.02)


def test_sets_that_look_alikes_leave_no_room_for_never_reach_the_solver(monkeypatch):
    monkeypatch.setattr(matching, "milp", lambda *_, **__: pytest.fail("the solver could take hours"))
    assert matched_sets(synthetic(0, 600, 40, 40, alike=0.12)) is None


@pytest.mark.parametrize(
    ("changes", "advice"),
    [
        ({"categorical": {"name": np.arange(40)}}, ["--ignore name"]),
        ({"vectors": lambda some: np.full((len(some), 1), 0.8)}, ["--alike 0.7"]),
        ({"groups": np.arange(40) % 7}, ["--high 3 --low 3"]),
    ],
)
def test_the_advice_names_what_is_in_the_way(changes, advice):
    problem = synthetic(1, 40, 4, 4, **{"numeric": {}, "categorical": {}} | changes)
    assert matched_sets(problem) is None and relaxations(problem) == advice

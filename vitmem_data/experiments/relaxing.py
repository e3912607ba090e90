"""Finding out what would make an impossible request possible, by trying it."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from vitmem_data.compute.parallel import progress
from vitmem_data.experiments.matching import matched_sets
from vitmem_data.experiments.problem import Problem
from vitmem_data.io.errors import command_line

TOLERANCES = (0.1, 0.2, 0.5, 1.0)
Change = tuple[str, Problem]  # the options, and the problem with them


def relaxations(problem: Problem) -> list[str]:
    """Of each kind of change, the mildest that works. Where none does by itself, two at once."""
    kinds = list(_kinds(problem))
    with progress("Trying looser requests", len(kinds)) as bar:
        found = []
        for changes in kinds:
            found += _first_possible(changes)
            bar.update()
    if found:
        return found
    for options, loose in _higher_thresholds(problem)[-1:] or [("", problem)]:
        for changes in _kinds(loose):
            found += [f"{options} {more}".strip() for more in _first_possible(changes)]
    return found


def _first_possible(changes: list[Change]) -> list[str]:
    return next(([options] for options, problem in changes if matched_sets(problem, is_trial=True)), [])


def _higher_thresholds(problem: Problem) -> list[Change]:
    thresholds = sorted({round(problem.alike + (1 - problem.alike) * share, 2) for share in (0.2, 0.4, 0.7, 1)})
    return [(f"--alike {alike:g}", replace(problem, alike=alike)) for alike in thresholds if alike > problem.alike]


def _kinds(problem: Problem) -> Iterator[list[Change]]:
    """Each with its changes from mild to drastic."""
    yield _higher_thresholds(problem)
    yield [(f"--tolerance {own:g}", replace(problem, tolerance=own)) for own in TOLERANCES if own > problem.tolerance]
    names = [*problem.categorical, *problem.numeric]
    yield [_ignoring(problem, ignored) for ignored in (*([name] for name in names), problem.categorical) if ignored]
    if problem.lists > 1:
        yield [("--lists 1", replace(problem, lists=1))]
    fewer = sorted({problem.blocks * 3 // 4, problem.blocks // 2, problem.blocks // 4} - {0, 1}, reverse=True)
    sizes = ((problem.high * own // problem.blocks, problem.low * own // problem.blocks) for own in fewer)
    yield [(f"--high {high} --low {low}", replace(problem, high=high, low=low)) for high, low in sizes]


def _ignoring(problem: Problem, names: Collection[str]) -> Change:
    numeric, categorical = (
        {name: values for name, values in columns.items() if name not in names}
        for columns in (problem.numeric, problem.categorical)
    )
    return command_line("--ignore", ",".join(names)), replace(problem, numeric=numeric, categorical=categorical)

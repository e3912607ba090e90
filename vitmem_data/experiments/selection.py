"""From scores to a high and a low set that match in everything else."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from vitmem_data.corpus.copies import IMAGES, check_outside_sources
from vitmem_data.corpus.relations import SplitImage, decisions_about, group_names
from vitmem_data.experiments.balance import CLEAR_DIFFERENCE, balance_table, confounds
from vitmem_data.experiments.candidates import (
    Candidate,
    candidate_frame,
    left_out_notes,
    pass_over_copies,
    read_candidates,
)
from vitmem_data.experiments.contact_sheet import write_contact_sheet
from vitmem_data.experiments.likeness import Likeness
from vitmem_data.experiments.lists import divided
from vitmem_data.experiments.matching import Sets, joined, matched_sets
from vitmem_data.experiments.problem import Problem, Request
from vitmem_data.experiments.relaxing import relaxations
from vitmem_data.experiments.stimulus_files import list_files, write_images, write_lists
from vitmem_data.experiments.variables import Variable, Wishes, listed_names, variables_of, with_numbers
from vitmem_data.io.cells import GivenTable, table_path
from vitmem_data.io.csv_writer import write_frame
from vitmem_data.io.errors import VitmemError, counted
from vitmem_data.io.files import StrPath
from vitmem_data.io.outputs import Outputs
from vitmem_data.io.rows import one_scale, read_score_table, scored_rows
from vitmem_data.sources.library import Library
from vitmem_data.verdicts.decisions import Decisions

TABLES = ("selection.csv", "balance.csv", "candidates.csv")
CONTACT_SHEET = "contact_sheet.jpg"
MOST_ROWS = 500_000


@dataclass(frozen=True)
class Selected:
    selection: pd.DataFrame
    balance: pd.DataFrame
    candidates: pd.DataFrame  # with the reason for those that were left out
    notes: list[str]


def select(
    table: GivenTable,
    out: StrPath | None = None,
    *,
    high: int,
    low: int,
    workspace: StrPath | None = None,
    images: StrPath | None = None,
    column: str | None = None,
    scale: str | None = None,
    match: str | Sequence[str] = (),
    exact: str | Sequence[str] = (),
    ignore: str | Sequence[str] = (),
    lists: int = 1,
    tolerance: float = 0.05,
    alike: float | None = None,
    include_flagged: bool = False,
    skip_missing: bool = False,
    seed: int = 0,
    device: str | None = None,
) -> Selected:
    """Choose `high` memorable and `low` forgettable images. With `out`, write all that an experiment needs there.

    The sets match on the image statistics, on category and source, and on the columns in `match` and `exact`.
    """
    request = Request(high, low, lists, tolerance, alike, seed)
    request.check()
    library = Library(workspace, images)
    with _outputs(out, table, library, lists) as outputs:
        if out and not library.ws:
            pass_over_copies(library, Path(out))
        read = read_score_table(table, column)
        if len(rows := scored_rows(read, scale)) > MOST_ROWS:
            raise VitmemError(f"{read.name} has more than the limit of {MOST_ROWS:,} rows. Select from a part of it.")
        candidates = read_candidates(rows, table, library, skip_missing)
        one_scale([candidate.row for candidate in candidates], table)
        frame = candidate_frame(candidates)
        wishes = Wishes(listed_names(match), listed_names(exact), listed_names(ignore))
        variables = variables_of(frame, wishes, read.headers, read.name)
        frame = with_numbers(frame, variables)
        frame["left_out"] = _reasons_to_leave_out(frame, variables, include_flagged)
        if library.ws:
            frame.loc[frame.sha256.isin([*Decisions.of(library.ws).excluded]), "left_out"] = "excluded"
        notes = left_out_notes(rows, frame)

        rng = np.random.default_rng(seed)
        usable = rng.permutation(frame[frame.left_out == ""].sort_values(["sha256", "file"]).index)
        pool, variables = [candidates[place] for place in usable], [variable.of(usable) for variable in variables]
        _check_enough(pool, request, notes)
        problem = _problem(pool, variables, request, library, device)
        if not (found := matched_sets(problem)):
            raise _impossible(problem, notes)
        parts, mismatch = divided(problem, found, rng)

        places, selection = _selection(frame.iloc[usable], parts)
        balance = balance_table([Variable("mem", problem.mem, False), *variables], parts)
        notes += _match_notes(problem, parts, mismatch)
        if found.ran_out_of_time:
            notes.append("The solver ran out of time, so another run may choose other images. A higher --alike helps")
        if differing := confounds(balance):
            notes.append(f"Not matched, and {CLEAR_DIFFERENCE} SD or more apart: {', '.join(differing)}. See --match")
        selected = Selected(selection, balance, frame, notes)
        if out:
            _write(outputs, Path(out), selected, [pool[place] for place in places])
    return selected


def _outputs(out: StrPath | None, table: GivenTable, library: Library, lists: int) -> Outputs:
    if not out:
        return Outputs("select")
    home = Path(out)
    if library.ws:
        check_outside_sources(home, library.ws)
    elif (root := Path(library.name).resolve()) == home.resolve() or root.is_relative_to(home.resolve() / IMAGES):
        raise VitmemError(f"Copies in {out} would mix with the images in {library.name}. Name another folder.")
    paths = [home / name for name in (*TABLES, CONTACT_SHEET, *list_files(lists))]
    return Outputs("select", paths, [table_path(table)], home)


def _reasons_to_leave_out(frame: pd.DataFrame, variables: list[Variable], include_flagged: bool) -> np.ndarray:
    reasons = np.array([f"flagged {own}" if own and not include_flagged else "" for own in frame["flags"]], object)
    for variable in variables:
        if variable.is_matched and variable.is_numeric:
            reasons[np.isnan(variable.values)] = f"no value in {variable.name}"
    return reasons


def _check_enough(pool: list[Candidate], request: Request, notes: list[str]) -> None:
    if len(pool) < request.high + request.low:
        raise VitmemError(
            f"Can't choose {request.high + request.low:,} images from {counted(len(pool), 'candidate')}. "
            f"Lower --high and --low, or add images.{_about_left_out(notes)}"
        )
    if len({candidate.row.mem for candidate in pool}) == 1:
        raise VitmemError("All candidates have the same score. Name the column of the scores with --column.")


def _about_left_out(notes: list[str]) -> str:
    flagged = " --include-flagged lets flagged images in." * any(": flagged" in note for note in notes)
    return "".join(f" {note}." for note in notes) + flagged


def _problem(
    pool: list[Candidate], variables: list[Variable], request: Request, library: Library, device: str | None
) -> Problem:
    matched = [variable for variable in variables if variable.is_matched and len({*variable.values}) > 1]
    categorical = {variable.name: variable.values for variable in matched if not variable.is_numeric}
    if categorical:
        request.check_proportions(list(categorical))
    images = [SplitImage(row, image.location) for row, image, _ in pool]
    likeness = Likeness([(row.digest, image.location) for row, image, _ in pool], library.cache, device)
    return Problem(
        mem=np.array([candidate.row.mem for candidate in pool]),
        numeric={variable.name: variable.values for variable in matched if variable.is_numeric},
        categorical=categorical,
        groups=np.unique(group_names(images, decisions_about(images, library.ws, device)), return_inverse=True)[1],
        vectors=likeness.vectors,
        alike=likeness.threshold(request.high + request.low) if request.alike is None else request.alike,
        high=request.high,
        low=request.low,
        lists=request.lists,
        tolerance=request.tolerance,
    )


def _impossible(problem: Problem, notes: list[str]) -> VitmemError:
    start = f"Found no {problem.high} high and {problem.low} low images that meet every constraint"
    if possible := relaxations(problem):
        mend = "It can be done with any one of these:" + "".join(f"\n  {options}" for options in possible)
    else:
        mend = (
            f"Nor does relaxing one or two help: copies and views of one scene count once, which leaves "
            f"{len({*problem.groups}):,}. Lower --high and --low, --ignore several columns, or add images."
        )
    return VitmemError(f"{start} among {len(problem.mem):,} candidates.{_about_left_out(notes)} {mend}")


def _selection(pool: pd.DataFrame, parts: list[Sets]) -> tuple[list[int], pd.DataFrame]:
    """By list, then condition, then falling score. Gives the images' places in the pool too."""
    mem = pool.mem.to_numpy()
    chosen = [
        (place, condition, number)
        for number, part in enumerate(parts, 1)
        for condition, places in part._asdict().items()
        for place in places[np.argsort(-mem[places], kind="stable")].tolist()
    ]
    places, conditions, numbers = map(list, zip(*chosen, strict=True))
    selection = pool.iloc[places].drop(columns="left_out").reset_index(drop=True)
    selection.insert(2, "condition", conditions)
    selection.insert(3, "list", numbers)
    return places, selection


def _match_notes(problem: Problem, parts: list[Sets], mismatch: float) -> list[str]:
    high, low = (problem.mem[own] for own in joined(parts))
    notes = [
        f"{name} {own.mean():.3g} ({own.min():.3g} to {own.max():.3g})"
        for name, own in (("High: mean score", high), ("Low: mean score", low))
    ]
    gap = (high.mean() - low.mean()) / problem.mem.std()
    notes.append(f"The gap is {gap:.2f} SD of the {len(problem.mem):,} candidates' scores")
    if problem.categorical:
        notes.append(f"Matched exactly on {', '.join(problem.categorical)}")
    if problem.numeric:
        notes.append(f"Matched to {problem.tolerance:g} SD on {', '.join(problem.numeric)}")
    look_alikes = f", or more alike than {problem.alike:g}" if problem.alike < 1 else ""
    notes.append(f"No two images are copies or of one scene{look_alikes}")
    if problem.lists > 1:
        advice = ". Longer lists would match more closely" if mismatch > problem.tolerance else ""
        notes.append(f"The {problem.lists} lists differ by at most {mismatch:.3f} SD{advice}")
    return notes


def _write(outputs: Outputs, out: Path, selected: Selected, chosen: list[Candidate]) -> None:
    selection = selected.selection
    selection.insert(4, "stimulus", write_images(outputs, out, chosen))
    for name, frame in zip(TABLES, (selection, selected.balance, selected.candidates), strict=True):
        write_frame(outputs.draft(out / name), frame)
    write_lists(outputs, out, selection)
    sections = {
        f"List {number}, {condition}: mean score {own.mem.mean():.3g}": [chosen[place] for place in own.index]
        for (number, condition), own in selection.groupby(["list", "condition"])
    }
    write_contact_sheet(outputs.draft(out / CONTACT_SHEET, is_figure=True), sections)

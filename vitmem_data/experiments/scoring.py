"""From an experiment's trials to a table of scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd

from vitmem_data.experiments.consistency import Consistency, consistency
from vitmem_data.experiments.criteria import Criterion
from vitmem_data.experiments.exclusions import Rules, participant_table
from vitmem_data.experiments.rates import CORRECTIONS, Correction, Counts, Measure
from vitmem_data.experiments.trial_files import GivenTrials, columns_found, read_trials, trial_files
from vitmem_data.experiments.trials import Design, Interpreter, NoKey
from vitmem_data.io import scales
from vitmem_data.io.csv_writer import csv_path, write_frame
from vitmem_data.io.errors import VitmemError, counted
from vitmem_data.io.files import StrPath
from vitmem_data.io.outputs import Outputs

MOST_SPLITS = 100_000


@dataclass(frozen=True)
class Scored:
    scores: pd.DataFrame
    participants: pd.DataFrame
    consistency: Consistency | None
    more_participants: int | None  # for the reliability that was asked for
    notes: list[str]


def participants_path(out: StrPath) -> Path:
    return Path(out).with_name(f"{Path(out).stem}_participants.csv")


def score(
    trials: GivenTrials,
    out: StrPath | None = None,
    *,
    participant: str | None = None,
    per_file: bool = False,
    image: str | None = None,
    old: str | None = None,
    said_old: str | None = None,
    where: str | Sequence[str] = (),
    continuous: bool = False,
    no_key: NoKey | None = None,
    vigilance: str | None = None,
    rt: str | None = None,
    max_false_alarms: float | None = None,
    min_vigilance: float | None = None,
    min_rt: float | None = None,
    max_rt: float | None = None,
    mem: Measure = "hit_rate",
    correction: Correction = "loglinear",
    reliability: float = 0.8,
    splits: int = 1000,
    seed: int = 0,
) -> Scored:
    """Score each image from `trials`: DataFrames, files or folders of them.

    `old`, `said_old`, `where` and `vigilance` are written "COLUMN=VALUE". With `out`, the scores are saved there, and
    the table of participants beside them.
    """
    _check_settings(mem, correction, no_key, reliability, splits, seed)
    if participant and per_file:
        raise VitmemError("--participant and --per-file both say who gave each answer. Leave out one.")
    rules = Rules(max_false_alarms, min_vigilance, min_rt, max_rt)
    rules.check(has_vigilance=bool(vigilance))
    files = trial_files(trials)
    paths = [csv_path(out), participants_path(out)] if out else []
    with Outputs("score", paths, [file.table for file in files]) as outputs:
        if not (said_old and (old or continuous)):
            raise VitmemError(f"{_options_to_add(bool(old or continuous), said_old)} {columns_found(files, image)}")
        design = Design(
            Criterion.parse("--said-old", said_old),
            Criterion.parse("--old", old) if old else None,
            [Criterion.parse("--where", text) for text in ([where] if isinstance(where, str) else where or ())],
            Criterion.parse("--vigilance", vigilance) if vigilance else None,
            no_key or ("new" if continuous else None),
        )
        headers = {column: criterion.column for column, criterion in design.criteria().items()}
        headers |= {
            column: own for column, own in {"stimulus": image, "participant": participant, "rt": rt}.items() if own
        }
        interpreter = Interpreter(read_trials(files, headers, per_file), design)
        found = interpreter.trials(bool(participant), needs_times=min_rt is not None or max_rt is not None)

        participants = participant_table(found, rules)
        stays = (participants.excluded == "").to_numpy()[found.participant]
        added = Counts(*(own & stays for own in Counts.of(found)))
        scores = _score_table(found.images, added.summed(found.image, len(found.images)), mem, correction)
        agreement = consistency(added, found.image, found.participant, mem, correction, splits, seed)
        if out:
            write_frame(outputs.draft(out), scores)
            write_frame(outputs.draft(participants_path(out)), participants)
    people = "their files" if per_file else interpreter.headers.get("participant", "their files")
    notes = [f"Images are named by {interpreter.headers['stimulus']}, and participants by {people}", *interpreter.notes]
    notes += _score_notes(scores, mem, correction)
    return Scored(
        scores, participants, agreement, agreement.more_participants(reliability) if agreement else None, notes
    )


def _check_settings(mem: str, correction: str, no_key: str | None, reliability: float, splits: int, seed: int) -> None:
    for name, value, kind in (("mem", mem, Measure), ("correction", correction, Correction), ("no_key", no_key, NoKey)):
        if value is not None and value not in get_args(kind):
            raise VitmemError(f"{name} can't be {value!r}. Use one of {', '.join(get_args(kind))}.")
    if not 0 < reliability < 1:
        raise VitmemError(f"Can't aim at a reliability of {reliability:g}. Choose one between 0 and 1, such as 0.8.")
    if not 1 <= splits <= MOST_SPLITS or seed < 0:
        raise VitmemError(f"Ask for 1 to {MOST_SPLITS:,} splits, and a seed of 0 or more.")


def _options_to_add(knows_old: bool, said_old: str | None) -> str:
    which_trials = "Say which trials are old with --old COLUMN=VALUE, or add --continuous if every repeat is."
    which_answers = "Say which answers mean old with --said-old COLUMN=VALUE."
    return " ".join([which_trials] * (not knows_old) + [which_answers] * (not said_old))


def _score_table(images: list[str], counts: Counts, mem: Measure, correction: Correction) -> pd.DataFrame:
    scores = counts.measure(mem, correction)
    if np.isnan(scores).all():
        if not counts.responses.any():
            raise VitmemError("No old trial has an answer. Check --old, --said-old and --where.")
        raise VitmemError(f"No image was shown both as old and as new, which --mem {mem} needs. Use --mem hit_rate.")
    return pd.DataFrame(
        {
            "file": images,
            "mem": scores,
            **counts._asdict(),
            "hit_rate": counts.hit_rate,
            "false_alarm_rate": counts.false_alarm_rate,
            "corrected": counts.measure("corrected", correction),
            "dprime": counts.measure("dprime", correction),
            **({} if mem == "hit_rate" else {scales.COLUMN: mem}),
        }
    )


def _score_notes(scores: pd.DataFrame, mem: Measure, correction: Correction) -> list[str]:
    notes = [f"mem is {mem}, and dprime has {CORRECTIONS[correction]}"]
    if unscored := int(scores.mem.isna().sum()):
        lack = "old trials" if mem == "hit_rate" else "old or new trials"
        notes.append(f"No score for {counted(unscored, 'image')} without {lack}")
    return notes

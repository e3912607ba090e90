"""From a table's rows to trials: who saw which image, whether it was old, and what they said."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from vitmem_data.experiments.criteria import NOTHING, Criterion, converted, is_blank, plain_value, values_found
from vitmem_data.experiments.trial_files import Reading
from vitmem_data.io.errors import VitmemError, counted, some
from vitmem_data.io.files import forward_slashes, is_image
from vitmem_data.io.tables import NO_VALUE, as_number

NoKey = Literal["new", "skip"]

IMAGE_TAG = re.compile(r"""<img\b[^>]*?\ssrc\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))""", re.IGNORECASE)
SESSION = ["file", "participant"]


@dataclass(frozen=True)
class Design:
    """How to read the trials, as the user has said."""

    said_old: Criterion
    old: Criterion | None  # without it, an image is old from its second showing
    where: Sequence[Criterion]
    vigilance: Criterion | None
    no_key: NoKey | None

    def criteria(self) -> dict[str, Criterion]:
        """By our names for their columns."""
        named = {"said_old": self.said_old, "old": self.old, "vigilance": self.vigilance}
        named |= {f"where {number}": criterion for number, criterion in enumerate(self.where)}
        return {column: criterion for column, criterion in named.items() if criterion}


class Trials(NamedTuple):
    """An element for each trial. `participant` and `image` are places in the sorted `participants` and `images`."""

    participants: list[str]
    images: list[str]
    participant: np.ndarray
    image: np.ndarray
    is_old: np.ndarray
    is_new: np.ndarray
    is_vigilance: np.ndarray
    said_old: np.ndarray
    rt: np.ndarray


class Interpreter:
    """Narrows `rows` to the trials, and notes every step that leaves something out or settles a meaning."""

    def __init__(self, reading: Reading, design: Design) -> None:
        self.design, self.headers, self.notes = design, reading.headers, list(reading.notes)
        plain = {column: converted(reading.rows[column], plain_value) for column in design.criteria()}
        self.rows = reading.rows.assign(**plain, stimulus=converted(reading.rows.stimulus, _image_name))

    def trials(self, participants_were_named: bool, needs_times: bool) -> Trials:
        self._keep_wanted()
        self._keep_images()
        self._read_times(needs_times)
        self._keep_one_of_copies()
        self._check_participants(participants_were_named)
        self._mark_repeats()
        self._mark_kinds()
        self._keep_answered()
        self._check_new_are_new()
        self._check_old_are_old()
        return self._finished()

    def _leave_out(self, unwanted: np.ndarray | pd.Series, reason: str) -> None:
        if unwanted.all():
            raise VitmemError(f"No trial is left after leaving out the rows {reason}. Check the options' columns.")
        if unwanted.any():
            self.notes.append(f"Left out {counted(int(unwanted.sum()), 'row')} {reason}")
            self.rows = self.rows[~unwanted]

    def _keep_wanted(self) -> None:
        wanted = np.ones(len(self.rows), bool)
        for number, criterion in enumerate(self.design.where):
            wanted &= criterion.fits(self.rows[f"where {number}"])
        self._leave_out(~wanted, "that don't fit --where")

    def _keep_images(self) -> None:
        """Beside files' names, other text is an instruction or a fixation cross."""
        names = [name for name in self.rows.stimulus.unique() if name]
        images = [name for name in names if is_image(name)] or names
        self._leave_out(~self.rows.stimulus.isin(images), f"without an image in {self.headers['stimulus']}")

    def _read_times(self, is_needed: bool) -> None:
        self.rows = self.rows.assign(time=_numbers(self.rows.rt))
        if not is_needed:
            return
        if self.rows.time.isna().all():
            raise VitmemError("Found no response times. Name their column with --rt COLUMN.")
        untimed = self.rows[self.rows.time.isna()]
        if len(wrong := untimed[~is_blank(converted(untimed.rt, plain_value))]):
            raise self._error(wrong, "rt", f"{wrong.rt.iloc[0]!r}, which is no number. Correct or empty it.")

    def _error(self, rows: pd.DataFrame, column: str, complaint: str) -> VitmemError:
        return VitmemError(f"{rows.file.iloc[0]}, row {rows.row.iloc[0]}: {self.headers[column]} is {complaint}")

    def _keep_one_of_copies(self) -> None:
        """A session that was saved twice. Without times, two people can give the very same answers."""
        rows = self.rows
        if rows.file.nunique() == 1:
            return
        sessions = rows.groupby(SESSION, sort=False)
        content = pd.DataFrame({"image": rows.stimulus, "time": rows.time.round(6), "place": sessions.cumcount()})
        content["answer"] = rows.said_old.where(rows.said_old != NOTHING, "")
        summary = rows.assign(hash=pd.util.hash_pandas_object(content, index=False) // 2**20).groupby(SESSION)
        found = summary.agg(hash=("hash", "sum"), times=("time", "nunique")).reset_index()
        found["owner"] = found.participant.where(found.times < 3, "")
        is_copy = (found.file != found.groupby(["hash", "owner"]).file.transform("first")).to_numpy()
        reason = f"that copy another file's, in {some(found.file[is_copy].unique())}"
        self._leave_out(is_copy[summary.ngroup()], reason)

    def _check_participants(self, were_named: bool) -> None:
        if len(nameless := self.rows[self.rows.participant == ""]):
            raise self._error(nameless, "participant", "empty. Fill it in or remove the row.")
        sessions = self.rows[SESSION].drop_duplicates()
        if len(shared := sessions[sessions.participant.duplicated(keep=False)]):
            name, header = shared.participant.iloc[0], self.headers["participant"]
            if not were_named:
                raise VitmemError(
                    f"{some(shared.file[shared.participant == name])} have the same {header}, {name}. If that is one "
                    f"person, add --participant {header}. If each file is another person, add --per-file."
                )
            self.notes.append(f"Joined the files that have the same {header}: {some(shared.participant.unique())}")

    def _mark_repeats(self) -> None:
        """In the order of the trials' numbers, where they count through each session, and else of the rows."""
        sessions = self.rows.groupby(SESSION, sort=False).ngroup()
        order = pd.DataFrame({"session": sessions, "image": self.rows.stimulus, "number": _numbers(self.rows.trial)})
        if order.number.notna().all() and not order.duplicated(["session", "number"]).any():
            order = order.sort_values("number", kind="stable")
        self.rows = self.rows.assign(session=sessions, is_repeat=order.duplicated(["session", "image"]))

    def _mark_kinds(self) -> None:
        rows, design = self.rows, self.design
        is_vigilance = design.vigilance.fits(rows.vigilance) if design.vigilance else np.zeros(len(rows), bool)
        is_first_of_two = is_vigilance & ~rows.is_repeat & (is_vigilance & rows.is_repeat).any()
        is_old = design.old.fits(rows.old) if design.old else self._repeats()
        rows = self.rows = rows.assign(is_vigilance=is_vigilance & ~is_first_of_two, is_old=is_old & ~is_vigilance)
        if design.old:
            is_unlabelled, is_other = is_blank(rows.old), ~(is_old | is_vigilance)
            if (is_other & ~is_unlabelled).any():  # or else only the old trials have a label
                self._leave_out(is_other & is_unlabelled, f"without a value in {design.old.column}")

    def _repeats(self) -> np.ndarray:
        rows = self.rows
        if not rows.is_repeat.any():
            raise VitmemError("Nobody saw an image twice. Say which trials are old, with --old COLUMN=VALUE.")
        if rows.duplicated(["participant", "stimulus"]).sum() > rows.is_repeat.sum():
            raise VitmemError(
                "A participant saw an image in two files, so the order can't tell whether it was old. "
                "Say which trials are old, with --old COLUMN=VALUE."
            )
        return rows.is_repeat.to_numpy()

    def _keep_answered(self) -> None:
        """Where a session spells out that no key was pressed, its empty cells belong to another of its parts."""
        rows, column = self.rows, self.design.said_old.column
        self.rows = rows.assign(is_yes=self.design.said_old.fits(rows.said_old))
        spelling_out = rows.session[rows.said_old == NOTHING].unique()
        self._leave_out((rows.said_old == "") & rows.session.isin(spelling_out), f"without a value in {column}")
        is_silent = is_blank(self.rows.said_old)
        if is_silent.any() and (self.design.no_key or self._meaning_of_silence(is_silent)) == "skip":
            self._leave_out(is_silent, "without an answer")

    def _meaning_of_silence(self, is_silent: np.ndarray) -> NoKey:
        """With one key it is the other answer, and with two it is a lapse. Anything else is for the user to say."""
        rows = self.rows
        other_keys = (~rows.is_yes & ~is_silent).sum()
        old = rows[rows.is_old]
        if not other_keys and not _is_mostly_twice(old):
            return "new"
        if is_silent.sum() < other_keys:
            return "skip"
        raise VitmemError(
            f"{counted(int(is_silent.sum()), 'row')} have no answer: {self.design.said_old.column} is "
            f"{values_found(rows.said_old)}. If these include the study phase, keep only the test with "
            '--where COLUMN=VALUE. If no key means "new", add --no-key new. To leave them out, add --no-key skip.'
        )

    def _check_new_are_new(self) -> None:
        """Vigilance repeats would otherwise pass for false alarms."""
        if not self.design.old:
            return
        new, column = self.rows[~self.rows.is_old & ~self.rows.is_vigilance], self.design.old.column
        repeated = new.groupby("old").is_repeat.mean()
        for value in repeated.index[repeated > 0.9]:
            raise VitmemError(
                f"The trials with {column}={value} would count as new, but their images had been shown before. "
                f"Add that value to --old, or add --vigilance {column}={value} or --where {column}!={value}."
            )

    def _check_old_are_old(self) -> None:
        """A label such as "target" may be on an image's first showing too, where it would pass for a miss."""
        old = self.rows[self.rows.is_old]
        if self.design.old and _is_mostly_twice(old):
            first, later = old.is_yes[~old.is_repeat].mean(), old.is_yes[old.is_repeat].mean()
            if first < later / 2:
                raise VitmemError(
                    f"--old {self.design.old.column} seems to take in the images' first showings, which were called "
                    f"old {first:.0%} of the time against {later:.0%} later. Keep only the test with --where "
                    "COLUMN=VALUE or, in a continuous design, use --continuous without --old."
                )

    def _finished(self) -> Trials:
        rows = self.rows
        is_new = ~rows.is_old & ~rows.is_vigilance
        if self.design.old:
            kinds = f"{self.design.old.column} {values_found(rows.old[rows.is_old])}", values_found(rows.old[is_new])
        else:
            kinds = f"later showings ({rows.is_old.sum():,})", f"first showings ({is_new.sum():,})"
        answers = rows.said_old.where(~is_blank(rows.said_old), "no key")
        self.notes += [
            f"Old: {kinds[0]}. New: {kinds[1] or 'no trials'}",
            f"Said old: {self.design.said_old.column} {values_found(answers[rows.is_yes])}. "
            f"Said new: {values_found(answers[~rows.is_yes]) or 'never'}",
        ]
        (participant, participants), (image, images) = (
            pd.factorize(cells, sort=True) for cells in (rows.participant, rows.stimulus)
        )
        columns = rows.is_old, is_new, rows.is_vigilance, rows.is_yes, rows.time
        return Trials(list(participants), list(images), participant, image, *(own.to_numpy() for own in columns))


def _is_mostly_twice(rows: pd.DataFrame) -> bool:
    return bool(rows.duplicated(["session", "stimulus"]).mean() > 1 / 3)


def _image_name(cell: str) -> str:
    """jsPsych's HTML plugins record the whole page."""
    if len(tags := IMAGE_TAG.findall(cell)) == 1:
        cell = html.unescape("".join(tags[0]))
    return "" if cell.lower() in NO_VALUE else forward_slashes(cell)


def _numbers(cells: pd.Series) -> np.ndarray:
    return converted(cells, _number).to_numpy(float)


def _number(cell: str) -> float | None:
    """PsychoPy lists the times of several keys, and the first is the answer's."""
    try:
        return as_number(cell.strip("[]").partition(",")[0] if cell.startswith("[") else cell)
    except ValueError:
        return None

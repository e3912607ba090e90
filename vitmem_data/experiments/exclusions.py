"""How each participant did, and who falls under the user's rules of exclusion."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from vitmem_data.experiments.rates import Counts, rate
from vitmem_data.experiments.trials import Trials
from vitmem_data.io.errors import VitmemError


class Rules(NamedTuple):
    """A participant who is exactly at a limit stays, as does one who had no such trials."""

    max_false_alarms: float | None = None
    min_vigilance: float | None = None
    min_rt: float | None = None
    max_rt: float | None = None

    def check(self, has_vigilance: bool) -> None:
        for option, limit in (("--max-false-alarms", self.max_false_alarms), ("--min-vigilance", self.min_vigilance)):
            if limit is not None and not 0 <= limit <= 1:
                raise VitmemError(f"{option} is {limit:g}. Give a rate from 0 to 1: a half is 0.5.")
        if self.min_vigilance is not None and not has_vigilance:
            raise VitmemError("--min-vigilance needs to know those trials. Add --vigilance COLUMN=VALUE.")


def participant_table(trials: Trials, rules: Rules) -> pd.DataFrame:
    """`excluded` has the reasons, and is empty for those who stay."""
    size = len(trials.participants)
    counts = Counts.of(trials).summed(trials.participant, size)
    passed, checks = (
        np.bincount(trials.participant, own, size)
        for own in (trials.is_vigilance & trials.said_old, trials.is_vigilance)
    )
    vigilance, times = rate(passed, checks), pd.Series(trials.rt).groupby(trials.participant).median().to_numpy()
    reasons: list[list[str]] = [[] for _ in range(size)]
    for name, values, side, limit in (
        ("false-alarm rate", counts.false_alarm_rate, "above", rules.max_false_alarms),
        ("vigilance hit rate", vigilance, "below", rules.min_vigilance),
        ("median response time", times, "below", rules.min_rt),
        ("median response time", times, "above", rules.max_rt),
    ):
        if limit is not None:
            if np.isnan(values).all():
                raise VitmemError(f"No participant has a {name}, as there are no such trials. Leave out that rule.")
            for place in np.flatnonzero(values > limit if side == "above" else values < limit):
                reasons[place].append(f"{name} {values[place]:.4g} is {side} {limit:g}")
    if all(reasons):
        raise VitmemError(
            f"The rules exclude every participant: for {trials.participants[0]}, {reasons[0][0]}. "
            "Loosen them, and give times in the unit of their column."
        )
    return pd.DataFrame(
        {
            "participant": trials.participants,
            **counts._asdict(),
            "hit_rate": counts.hit_rate,
            "false_alarm_rate": counts.false_alarm_rate,
            "vigilance": vigilance,
            "median_rt": times,
            "excluded": ["; ".join(own) for own in reasons],
        }
    )

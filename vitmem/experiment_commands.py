"""The commands that lead to an experiment and back."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option, Typer

import vitmem
from vitmem import options
from vitmem_data.io.errors import counted

if TYPE_CHECKING:
    from vitmem_data.experiments.scoring import Scored

LISTED_EXCLUSIONS = 20
VALUE = "COL=VALUE"

app = Typer()


@app.command()
def select(
    table: Annotated[Path, Argument(help="Measured or predicted scores, with the columns file and mem.")],
    high: Annotated[int, Option(help="How many memorable images.")],
    low: Annotated[int, Option(help="How many forgettable images.")],
    out: Annotated[Path, Option(help="The folder to write.")],
    workspace: options.InWorkspace = None,
    images: options.Images = None,
    column: options.Column = None,
    scale: options.Scale = None,
    match: Annotated[
        list[str] | None, Option(metavar="A,B", help="Columns to match on, beside the statistics, category and set.")
    ] = None,
    exact: Annotated[
        list[str] | None, Option(metavar="A,B", help="Columns whose numbers stand for categories.")
    ] = None,
    ignore: Annotated[list[str] | None, Option(metavar="A,B", help="Statistics or columns not to match on.")] = None,
    lists: Annotated[int, Option(help="Divide each set into this many matched lists.")] = 1,
    tolerance: Annotated[float, Option(help="The largest difference between the sets' means, in SD.")] = 0.05,
    alike: Annotated[
        float | None, Option(help="Look-alikes are more similar than this: 0.3 or, for large or uniform sets, more.")
    ] = None,
    include_flagged: Annotated[
        bool, Option("--include-flagged", help="Allow blank, dark, blurred and tiny images.")
    ] = False,
    skip_missing: Annotated[bool, Option("--skip-missing", help="Leave out rows without a readable image.")] = False,
    seed: int = 0,
    device: options.Device = None,
) -> None:
    """Choose a high and a low set of images that match in everything but memorability."""
    selected = vitmem.select(**locals())
    print(f"{high:,} high and {low:,} low images, in {out / 'selection.csv'}", *selected.notes, sep="\n")
    print(f"Check them in {out / 'contact_sheet.jpg'} and {out / 'balance.csv'}")


@app.command()
def score(
    trials: Annotated[list[Path], Argument(help="A table of trials, or a folder with a file for each participant.")],
    out: Annotated[Path, Option(help="The CSV to write.")],
    participant: Annotated[str | None, Option(metavar="COL", help="Unless it is called participant or so.")] = None,
    per_file: Annotated[bool, Option("--per-file", help="Each file is one participant, whatever it says.")] = False,
    image: Annotated[str | None, Option(metavar="COL", help="Unless it is called image, stimulus or so.")] = None,
    old: Annotated[str | None, Option(metavar=VALUE, help="The trials in which the image was old.")] = None,
    said_old: Annotated[str | None, Option(metavar=VALUE, help="The answers that mean old, such as key=4,5,6.")] = None,
    where: Annotated[
        list[str] | None, Option(metavar=VALUE, help="Use only these rows, or with COL!=VALUE the others.")
    ] = None,
    continuous: Annotated[
        bool, Option("--continuous", help="No key means new and, without --old, an image is old when it comes again.")
    ] = False,
    no_key: Annotated[Literal["new", "skip"] | None, Option(help="What a trial without a key press counts as.")] = None,
    vigilance: Annotated[str | None, Option(metavar=VALUE, help="The repeats that only check attention.")] = None,
    rt: Annotated[str | None, Option(metavar="COL", help="The response times, unless they are called rt.")] = None,
    max_false_alarms: Annotated[float | None, Option(help="Exclude participants above this false-alarm rate.")] = None,
    min_vigilance: Annotated[float | None, Option(help="Exclude those below this hit rate in vigilance.")] = None,
    min_rt: Annotated[float | None, Option(help="Exclude those whose median response time is shorter.")] = None,
    max_rt: Annotated[float | None, Option(help="Exclude those whose median response time is longer.")] = None,
    mem: Annotated[Literal["hit_rate", "corrected", "dprime"], Option(help="The measure to give as mem.")] = "hit_rate",
    correction: Annotated[Literal["loglinear", "half"], Option(help="Of rates of 0 and 1, for dprime.")] = "loglinear",
    reliability: Annotated[float, Option(help="Say how many more participants would reach this.")] = 0.8,
    splits: Annotated[int, Option(help="How often to split the participants into halves.")] = 1000,
    seed: int = 0,
) -> None:
    """Turn a recognition experiment's trials into a score for each image."""
    scored = vitmem.score(**locals())
    totals, stayed = scored.scores.sum(numeric_only=True), int((scored.participants.excluded == "").sum())
    print(f"{counted(len(scored.scores), 'image')} from {counted(stayed, 'participant')}, in {out}")
    print(
        f"{totals.hits:,.0f} hits in {totals.responses:,.0f} old trials, and "
        f"{totals.false_alarms:,.0f} false alarms in {totals.new_trials:,.0f} new ones"
    )
    print(*scored.notes, sep="\n")
    _say_excluded(scored, out)
    _say_consistency(scored, reliability)


def _say_excluded(scored: "Scored", out: Path) -> None:
    from vitmem_data.experiments.scoring import participants_path

    excluded = scored.participants[scored.participants.excluded != ""]
    print(f"Excluded {counted(len(excluded), 'participant')}. {participants_path(out)} lists everyone")
    for person in excluded.head(LISTED_EXCLUSIONS).itertuples():
        print(f"  {person.participant}: {person.excluded}")
    if len(excluded) > LISTED_EXCLUSIONS:
        print(f"  and {len(excluded) - LISTED_EXCLUSIONS:,} more")


def _say_consistency(scored: "Scored", reliability: float) -> None:
    if not (found := scored.consistency):
        print("No split-half consistency: two halves of the participants share too few images with differing scores")
        return
    print(
        f"Split-half consistency: ρ = {found.split_half:.3f} ({found.interval[0]:.2f} to {found.interval[1]:.2f} in "
        f"95% of {counted(found.splits, 'split')}), Spearman–Brown {found.spearman_brown:.3f}"
    )
    if scored.more_participants is None:
        print("The halves don't agree, so no number of participants can be worked out from them")
    elif scored.more_participants:
        print(
            f"A reliability of {reliability:g} would take about {counted(scored.more_participants, 'more participant')}"
        )
    else:
        print(f"That reaches a reliability of {reliability:g}")

"""The commands that train and use models."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import vitmem
from vitmem import options
from vitmem.advice import say_next
from vitmem.reporting import say_comparison, say_figures, say_seen
from vitmem_data.io.errors import counted

app = Typer()
MODEL = "A run folder, a .pth file in the authors' format, or `released`."
Model = Annotated[Path | None, Option(help=f"{MODEL} By default the authors' released weights.")]


def leaving_out(skipped: int) -> str:
    return f", leaving out {counted(skipped, 'row')}" if skipped else ""


@app.command()
def train(
    split: Annotated[Path, Argument(help="A table with the columns file and mem.")],
    out: Annotated[Path, Option(help="The run folder. The same command resumes it.")],
    workspace: options.InWorkspace = None,
    images: options.Images = None,
    column: options.Column = None,
    scale: options.Scale = None,
    preset: Annotated[
        options.PresetName | None, Option(help="paper, the default, fine-tunes; quick and best fit a head.")
    ] = None,
    base: options.Base = None,
    backbone: options.Backbone = None,
    epochs: options.Epochs = None,
    learning_rate: Annotated[float | None, Option(help="For the paper preset, which has 2e-5.")] = None,
    batch_size: Annotated[int | None, Option(help="For the paper preset, which has 32 over all processes.")] = None,
    seed: int = 0,
    skip_missing: options.SkipMissing = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the run in the folder.")] = False,
    published: options.Published = None,
    device: options.Device = None,
    precision: options.Precision = "auto",
) -> None:
    """Train a model on a split file."""
    run = vitmem.train(
        split,
        out,
        workspace=workspace,
        images=images,
        column=column,
        scale=scale,
        preset=preset,
        base=base,
        published=published,
        backbone=backbone,
        epochs=epochs,
        learning_rate=learning_rate,
        batch_size=batch_size,
        seed=seed,
        skip_missing=skip_missing,
        overwrite=overwrite,
        device=device,
        precision=precision,
    )
    from vitmem_model.training.train import leads

    if not leads():
        return
    data, chosen = run["data"], {name: value for name, value in run["chosen"].items() if value is not None}
    print(f"Trained on {counted(data['images'], 'image')}{leaving_out(data['skipped'])}")
    print("Chosen:", ", ".join(f"{name.replace('_', ' ')} {value:.4g}" for name, value in chosen.items()))
    test = split.with_name(split.name.replace("train", "test"))
    place = ["-w", workspace] if workspace else ["--images", images]
    scores = [*["--column", column] * bool(column), *["--scale", scale] * bool(scale)]
    has_test = test != split and test.exists()
    say_next("evaluate", out, test if has_test else "TEST", *place, *scores, *["--skip-missing"] * skip_missing)


@app.command()
def evaluate(
    model: Annotated[Path, Argument(metavar="RUN", help=f"{MODEL} Or a table of predictions.")],
    split: Annotated[Path | None, Argument(help="The measured scores, unless the predictions' table has them.")] = None,
    workspace: options.InWorkspace = None,
    images: options.Images = None,
    column: options.Column = None,
    scale: options.Scale = None,
    by: options.By = None,
    out: Annotated[Path | None, Option(help="A JSON file. The predictions and plots go beside it.")] = None,
    against: Annotated[Path | None, Option(help="Another model, or a table of another tool's predictions.")] = None,
    skip_missing: options.SkipMissing = False,
    published: options.Published = None,
    device: options.Device = None,
    precision: options.Precision = "auto",
) -> None:
    """Measure a model's Spearman and MSE on a split file."""
    result = vitmem.evaluate(
        model,
        split,
        workspace=workspace,
        images=images,
        column=column,
        scale=scale,
        by=by,
        out=out,
        against=against,
        skip_missing=skip_missing,
        published=published,
        device=device,
        precision=precision,
    )
    say_figures(result)
    say_seen(result, "The model")
    if against:
        say_comparison(result, str(against))


@app.command()
def crossvalidate(
    table: Annotated[Path, Argument(help="A table with the columns file and mem.")],
    out: Annotated[Path, Option(help="The folder for predictions.csv, results.json and the plots.")],
    workspace: options.InWorkspace = None,
    images: options.Images = None,
    column: options.Column = None,
    scale: options.Scale = None,
    by: options.By = None,
    preset: options.Preset = "quick",
    base: options.Base = None,
    folds: int = 5,
    backbone: options.Backbone = None,
    epochs: options.Epochs = None,
    seed: int = 0,
    skip_missing: options.SkipMissing = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace fine-tuned folds of other settings.")] = False,
    published: options.Published = None,
    device: options.Device = None,
    precision: options.Precision = "auto",
) -> None:
    """Measure how well a preset predicts your scores, out of fold."""
    result = vitmem.crossvalidate(
        table,
        out,
        workspace=workspace,
        images=images,
        column=column,
        scale=scale,
        by=by,
        preset=preset,
        base=base,
        folds=folds,
        backbone=backbone,
        epochs=epochs,
        seed=seed,
        skip_missing=skip_missing,
        overwrite=overwrite,
        published=published,
        device=device,
        precision=precision,
    )
    say_figures(result)
    print("Folds:", ", ".join("undefined" if own is None else f"{own:.3f}" for own in result["fold_spearman"]))
    if base:
        say_seen(result, "The model to start from")
    print(f"Wrote predictions.csv, results.json and plots in {out}")


@app.command()
def predict(
    paths: Annotated[list[Path], Argument(help="Images and folders.")],
    model: Model = None,
    out: Annotated[
        Path | None, Option(help="A CSV file, instead of standard output. The same command resumes it.")
    ] = None,
    details: Annotated[
        bool, Option("--details", help="Add a 90% interval, a percentile, and how each image relates to the training.")
    ] = False,
    device: options.Device = None,
    precision: options.Precision = "auto",
    ray: options.Ray = None,
) -> None:
    """Predict how memorable images are.

    An unreadable image gets an empty score.
    """
    predictor = vitmem.ViTMem(model, device=device, precision=precision)
    for error in predictor.to_csv(paths, out or sys.stdout, details=details, ray=ray):
        print(f"No score for {error}", file=sys.stderr)
    if out:
        print(f"Wrote {out}", file=sys.stderr)


@app.command()
def explain(
    paths: Annotated[list[Path], Argument(help="Images and folders.")],
    out: Annotated[Path, Option(help="The folder for the maps. The same command resumes it.")],
    model: Model = None,
    device: options.Device = None,
    precision: options.Precision = "auto",
) -> None:
    """Draw a map of what makes each image's score."""
    maps = vitmem.explain(paths, out, model, device=device, precision=precision)
    print(f"Wrote {counted(len(maps), 'map')} in {out}, and their values in maps.csv")


@app.command()
def reproduce(
    experiment: Annotated[str, Argument(metavar="TABLE", help="table1, table2, table3, things or pascal.")],
    out: Path = Path("reproduction"),
    workspace: options.InWorkspace = None,
    images: options.Images = None,
    published: options.Published = None,
    preset: options.Preset = "paper",
    backbone: options.Backbone = None,
    epochs: options.Epochs = None,
    splits: Annotated[int | None, Option(min=1, help="Run only this many of the splits.")] = None,
    model: Annotated[
        Path | None, Option(help="For things and pascal. By default table3's final model, or else the released one.")
    ] = None,
    scores: Annotated[
        Path | None, Option(help="For pascal: file and mem, and left, top, right, bottom for objects.")
    ] = None,
    column: options.Column = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace runs of other settings or images.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what is missing and how long it would take.")] = False,
    device: options.Device = None,
) -> None:
    """Run one of the paper's experiments."""
    results = vitmem.reproduce(
        experiment,
        out,
        workspace=workspace,
        images=images,
        published=published,
        preset=preset,
        backbone=backbone,
        epochs=epochs,
        splits=splits,
        model=model,
        scores=scores,
        column=column,
        overwrite=overwrite,
        dry_run=dry_run,
        device=device,
    )
    if results:
        print(f"\n{results['markdown']}\nSaved in {out / results['experiment']} as results.md and results.json")


@app.command()
def semantics(
    table: Annotated[Path, Argument(help="A table with file and mem, and perhaps caption.")],
    out: Annotated[Path, Option(help="The folder for nouns.csv and the figures.")],
    second: Annotated[Path | None, Argument(help="A table to compare it with.")] = None,
    workspace: options.InWorkspace = None,
    images: options.Images = None,
    column: options.Column = None,
    labels: Annotated[list[str] | None, Option("--label", help="An axis label, once for each table.")] = None,
    model: Annotated[
        str | None, Option(help="A captioning model of transformers. By default SmolVLM-256M-Instruct.")
    ] = None,
    skip_missing: options.SkipMissing = False,
    device: options.Device = None,
    ray: options.Ray = None,
) -> None:
    """Average memorability over the nouns in image captions."""
    result = vitmem.semantics(
        table,
        out,
        second,
        workspace=workspace,
        images=images,
        column=column,
        labels=labels,
        model=model,
        skip_missing=skip_missing,
        device=device,
        ray=ray,
    )
    print(f"{counted(len(result.nouns[0]), 'noun')} in {out / 'nouns.csv'}{leaving_out(result.skipped)}")
    if result.comparison:
        line = "{matched:,} frequent nouns in both tables: Spearman {spearman:.3f}, R² {r2:.3f}, p = {p:.2g}"
        print(line.format_map(result.comparison))

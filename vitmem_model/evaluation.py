"""Judging a model, or a table of predictions, on measured scores."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from vitmem_data.compute.precision import Precision
from vitmem_data.corpus.leaks import Leaks
from vitmem_data.io.cells import GivenTable, table_name, table_path
from vitmem_data.io.csv_writer import TABLES
from vitmem_data.io.drafts import write_json
from vitmem_data.io.errors import VitmemError, some
from vitmem_data.io.files import StrPath
from vitmem_data.io.outputs import Outputs
from vitmem_data.io.rows import Row, one_scale, read_predictions, read_score_table, read_scores
from vitmem_data.sources.library import Example, Library
from vitmem_data.sources.pairing import rows_named_like
from vitmem_model.prediction import GivenModel, ViTMem, as_model
from vitmem_model.result_figures import draw_parts, draw_predictions, figure_files
from vitmem_model.results import Evaluation, Predictions, labels_by, measured
from vitmem_model.training.history import History, history_of


def evaluate(
    model: GivenModel | GivenTable,
    split: GivenTable | None = None,
    *,
    workspace: StrPath | None = None,
    images: StrPath | None = None,
    column: str | None = None,
    scale: str | None = None,
    by: Sequence[str] | str | None = None,
    out: StrPath | None = None,
    against: GivenModel | GivenTable = None,
    skip_missing: bool = False,
    published: StrPath | None = None,
    device: str | None = None,
    precision: Precision = "auto",
) -> Evaluation:
    """Spearman and MSE: overall, by source and `by` any column, on unseen images, and paired `against` another.

    A table of predictions needs no images, and no `split` if it has the measured scores too.
    With `out`, a JSON file, the predictions and plots are written beside it.
    """
    ours = _predictor(model, device, precision)
    theirs = None if against is None else _predictor(against, device, precision)
    split = _measured_table(ours, split)
    inputs = [split, *(own.weights if isinstance(own, ViTMem) else own for own in (ours, theirs))]
    outputs = Outputs("evaluate", _files_for(Path(out)) if out else [], inputs)
    listed = read_scores(split, column=column, scale=scale)
    needs_images = workspace or images or any(isinstance(own, ViTMem) for own in (ours, theirs))
    library = Library(workspace, images) if needs_images else None
    examples = (
        library.examples(listed, split, skip_missing) if library else _without_images(listed, split, skip_missing)
    )
    labels = labels_by([example.row for example in examples], by)

    other = None if theirs is None else _predictions(theirs, examples, library, skip_missing=False)
    predictions = _predictions(ours, examples, library, skip_missing and other is None)
    if len(predictions.rows) < len(examples):
        labels = labels_by(predictions.rows, by)
    history = _history(ours, published)
    leaks = history.leaks(examples, library, device)
    result = measured(predictions, leaks, labels)
    result["history_complete"] = history.complete
    result["skipped"] = len(listed) - len(predictions.rows)
    if other:
        _compare(result, predictions, other, leaks, _history(theirs, published).leaks(examples, library, device))
    if out:
        results, table, scatter, _, parts, _ = _files_for(Path(out))
        with outputs:
            write_json(outputs.draft(results), result)
            predictions.write(outputs.draft(table), leaks, **({"other": other.values} if other else {}))
            draw_predictions(outputs, scatter, predictions, result)
            draw_parts(outputs, parts, result)
    return result


def _predictor(given: Any, device: str | None, precision: Precision) -> Any:
    """A model, or else the table of its predictions."""
    if given is not None and not isinstance(given, ViTMem):
        path = table_path(given)
        if path is None or (path.suffix.lower() in TABLES and not path.is_dir()):
            return given
    return as_model(given, device, precision)


def _history(predictor: Any, published: StrPath | None) -> History:
    return history_of(predictor.weights, published) if isinstance(predictor, ViTMem) else History([], False)


def _measured_table(predictor: Any, split: GivenTable | None) -> GivenTable:
    if split is not None:
        if (path := table_path(split)) and (path.is_dir() or path.suffix == ".pth"):
            raise VitmemError(f"{path} is no table of scores. Check the order of the arguments: the model comes first.")
        return split
    if isinstance(predictor, ViTMem):
        raise VitmemError("Name a table of measured scores after the model.")
    table = read_score_table(predictor, optional=["prediction"])
    if table.headers.get("prediction") in (None, table.headers["mem"]):
        raise VitmemError(
            f"{table.name} doesn't have both of the columns mem and prediction. Add the other one, or name a table "
            "of measured scores after it."
        )
    return predictor


def _files_for(out: Path) -> list[Path]:
    if out.suffix.lower() in {*TABLES, ".png", ".pdf"} - {".txt"}:
        raise VitmemError(
            f"{out} would hold JSON, which its name hides. Name a .json file: the predictions go beside it."
        )
    return [out, out.with_suffix(".predictions.csv"), *figure_files(out, out.with_suffix(".parts.png"))]


def _without_images(rows: list[Row], table: GivenTable, skip_missing: bool) -> list[Example]:
    scored = [Example(row, "") for row in rows if row.mem is not None]
    if len(scored) < len(rows) and not (skip_missing and scored):
        raise VitmemError(
            f"{len(rows) - len(scored):,} of the {len(rows):,} rows of {table_name(table)} have no score. Add them, or "
            "leave those rows out with --skip-missing."
        )
    return scored


def _predictions(
    predictor: Any, examples: Sequence[Example], library: Library | None, skip_missing: bool
) -> Predictions:
    rows = [example.row for example in examples]
    if isinstance(predictor, ViTMem):
        assert library
        return Predictions(rows, predictor.cached_scores(examples, library.cache), predictor.scale)
    listed = [row for row in read_predictions(predictor) if row.mem is not None]
    found = library.rows_for(examples, listed, predictor) if library else rows_named_like(rows, listed, predictor)
    paired = [(row, match) for row, match in zip(rows, found, strict=True) if match]
    if len(paired) < len(rows) and not (skip_missing and paired):
        lacking = (row.file for row, match in zip(rows, found, strict=True) if not match)
        raise VitmemError(
            f"{table_name(predictor)} has no prediction for {some(lacking)}. Give one for every image, under a name "
            "that fits no other. Outside a paired comparison, --skip-missing leaves those out."
        )
    scale = one_scale([match for _, match in paired], predictor)
    return Predictions([row for row, _ in paired], [match.mem or 0 for _, match in paired], scale)


def _compare(
    result: Evaluation, ours: Predictions, theirs: Predictions, our_leaks: Leaks | None, their_leaks: Leaks | None
) -> None:
    seen = {place for leaks in (our_leaks, their_leaks) if leaks for place in leaks.by_test}
    unseen = [place for place in range(len(ours.rows)) if place not in seen]
    result["other"] = theirs.summary()
    result["other_seen"] = len(their_leaks.by_test) if their_leaks else None
    result["difference"] = ours.minus(theirs)
    result["unseen_difference"] = ours.among(unseen).minus(theirs.among(unseen)) if seen else None

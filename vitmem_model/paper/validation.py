"""The paper's validations: a finished model on the images and objects of other experiments."""

from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from vitmem_data.compute.parallel import chunks, progress
from vitmem_data.io.errors import VitmemError
from vitmem_data.io.files import StrPath
from vitmem_data.io.images import decode
from vitmem_data.io.outputs import Outputs
from vitmem_data.sources.library import Example, Library
from vitmem_model.paper.experiments import box_of
from vitmem_model.prediction import ViTMem
from vitmem_model.results import Evaluation, Predictions, measured
from vitmem_model.training.history import history_of


def validate(
    predictor: ViTMem,
    examples: Sequence[Example],
    library: Library,
    outputs: Outputs,
    folder: Path,
    published: StrPath | None,
    device: str | None,
) -> dict[str, Evaluation]:
    wholes = [example for example in examples if not box_of(example.row)]
    objects = [example for example in examples if box_of(example.row)]
    leaks = history_of(predictor.weights, published).leaks(wholes + objects, library, device)
    scores = predictor.cached_scores(wholes, library.cache)
    with progress("Objects", len(objects)) as bar:
        for batch in chunks(objects, 64):
            scores += predictor([_cropped_object(example) for example in batch])
            bar.update(len(batch))
    predictions = Predictions([example.row for example in wholes + objects], scores, predictor.scale)
    predictions.write(outputs.draft(folder / "predictions.csv"), leaks)
    parts = {"images": range(len(wholes)), "objects": range(len(wholes), len(scores))}
    return {
        name: measured(predictions.among(part), leaks and leaks.within(part.start, len(part)))
        for name, part in parts.items()
        if part
    }


def _cropped_object(example: Example) -> Image.Image:
    image = decode(example.location)
    left, top, right, bottom = map(round, box_of(example.row))
    right, bottom = min(right, image.width), min(bottom, image.height)
    if right - left < 2 or bottom - top < 2:
        raise VitmemError(
            f"The box in row {example.row.number} has under two pixels of {example.location} inside. "
            "Give it in pixels of that image."
        )
    return image.crop((left, top, right, bottom))

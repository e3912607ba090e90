"""Maps of what in an image makes its score: each part is blurred away in turn, and the image is scored again."""

from collections.abc import Iterable, Iterator
from itertools import count, product
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from PIL import Image

from vitmem_data.compute.batches import in_order, resumable
from vitmem_data.compute.cache import open_cache
from vitmem_data.compute.parallel import chunks, progress, run_ahead
from vitmem_data.compute.precision import Precision
from vitmem_data.io.csv_writer import write_csv
from vitmem_data.io.errors import UnreadableImageError, VitmemError, mention
from vitmem_data.io.files import StrPath, short_hash, stamp
from vitmem_data.io.images import decode
from vitmem_data.io.outputs import Outputs
from vitmem_data.sources.names import folded
from vitmem_model.figures import figure
from vitmem_model.network.preprocessing import Photo
from vitmem_model.prediction import GivenModel, ViTMem, as_model, image_files

CELLS = 8  # along each side of the model's input
WINDOW = 2  # cells along each side of the part that is hidden
MOST_IMAGES = 10_000
SHOWN = 640  # pixels
COLOURS = "RdBu_r"
OPACITY = 0.65
FAINTEST = 0.01  # as a share of the scores' span: smaller effects are drawn paler, and not stretched to full colour


class Map(NamedTuple):
    """`effects` says for each cell how much the score falls, on average, when a window over it is hidden."""

    mem: float
    effects: np.ndarray
    margin: float  # the share of each side that the model doesn't see

    def limit(self, span: tuple[float, ...]) -> float:
        """The effect that is drawn in full colour."""
        return max(np.abs(self.effects).max().item(), FAINTEST * (span[1] - span[0]))


def hidden(levels: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """The image with the cells of each mask blurred beyond recognition. Soft edges add no contour of their own."""
    side = levels.shape[1]
    coarse = cv2.resize(levels.transpose(1, 2, 0), (CELLS // WINDOW,) * 2, interpolation=cv2.INTER_AREA)
    blurred = cv2.GaussianBlur(cv2.resize(coarse, (side, side)), (0, 0), side / 30).transpose(2, 0, 1)
    grown = (cv2.resize(mask.astype(np.float32), (side, side), interpolation=cv2.INTER_NEAREST) for mask in masks)
    shares = np.stack([cv2.GaussianBlur(mask, (0, 0), side / 60) for mask in grown])[:, None]
    return (levels + shares * (blurred - levels)).astype(np.float32, order="C")


def scores_without(model: ViTMem, image: Photo, masks: np.ndarray) -> np.ndarray:
    runner = model.runner
    batches = chunks(hidden(runner.architecture.preprocessing.levels(image), masks), runner.runtime.batch)
    return np.array([runner.score(row) for features in run_ahead(runner.runtime, batches) for row in features])


def map_of(model: ViTMem, image: Photo) -> Map:
    corners = list(product(range(CELLS - WINDOW + 1), repeat=2))
    masks = np.zeros((1 + len(corners), CELLS, CELLS))
    for mask, (top, left) in zip(masks[1:], corners, strict=True):
        mask[top : top + WINDOW, left : left + WINDOW] = 1
    scores = scores_without(model, image, masks)
    resize, crop = model.runner.architecture.preprocessing
    return Map(scores[0].item(), np.tensordot(scores[0] - scores, masks, 1) / masks.sum(0), (1 - crop / resize) / 2)


def overlaid(image: Image.Image, found: Map, limit: float) -> Image.Image:
    """The map over the image in grey, which stays bare where the model doesn't look."""
    left, top = (round(found.margin * side) for side in image.size)
    size = image.width - 2 * left, image.height - 2 * top
    effects = np.asarray(Image.fromarray(found.effects.astype(np.float32)).resize(size, Image.Resampling.BICUBIC))
    colours = Image.fromarray(colormaps[COLOURS](0.5 + effects / (2 * limit), alpha=OPACITY, bytes=True))
    outlines = image.convert("L").convert("RGB")
    outlines.paste(colours, (left, top), colours)
    return outlines


def draw_map(outputs: Outputs, path: Path, photo: Image.Image, found: Map, span: tuple[float, ...]) -> None:
    """The photo, and beside it the map over its outlines."""
    photo.thumbnail((SHOWN, SHOWN))
    (width, height), gap = photo.size, photo.width * 0.03
    limit = found.limit(span)
    with figure(outputs, path, (7, 0.6 + float(np.clip(2.9 * height / width, 1.5, 6))), (".png",)) as axes:
        left, right = width + gap, 2 * width + gap
        axes.imshow(photo, extent=(0, width, height, 0))
        axes.imshow(overlaid(photo, found, limit), extent=(left, right, height, 0))
        shades = ScalarMappable(Normalize(-limit, limit), COLOURS)
        axes.figure.colorbar(shades, ax=axes, shrink=0.8, alpha=OPACITY, label="Fall in score when hidden")
        axes.set(xlim=(0, right), ylim=(height, 0), title=f"Predicted memorability {found.mem:.3f}")
        axes.set_axis_off()


def explain(
    paths: StrPath | Iterable[StrPath],
    out: StrPath,
    model: GivenModel = None,
    *,
    device: str | None = None,
    precision: Precision = "auto",
) -> dict[str, Map]:
    """Draw a map for each image in the folder `out`, and list their values in maps.csv. It resumes."""
    files, folder = image_files(paths), Path(out)
    if len(files) > MOST_IMAGES:
        raise VitmemError(f"{len(files):,} images are more than the limit of {MOST_IMAGES:,} maps. Name fewer.")
    predictor, maps = as_model(model, device, precision), {}
    pictures = dict(zip(files, _picture_names(files), strict=True))
    journal = folder / ".maps.resume"
    with Outputs("explain", [folder / name for name in ("maps.csv", *pictures.values())], files) as outputs:
        for file, found in zip(files, _maps(predictor, files, journal), strict=True):
            if isinstance(found, UnreadableImageError):
                if len(files) == 1:
                    raise found
                mention(f"No map for {found}")
                continue
            maps[file] = found
            photo = decode(file, "RGB", SHOWN)
            draw_map(outputs, folder / pictures[file], photo, found, predictor.runner.architecture.span)
        cells = (
            (file, f"{found.mem:.7f}", pictures[file], row + 1, column + 1, f"{effect:.6f}")
            for file, found in maps.items()
            for (row, column), effect in np.ndenumerate(found.effects)
        )
        write_csv(outputs.draft(folder / "maps.csv"), ["file", "mem", "map", "row", "column", "effect"], cells)
    journal.unlink(missing_ok=True)
    return maps


def _picture_names(files: list[str]) -> Iterator[str]:
    """Images in different folders may share a name."""
    taken = set()
    for stem in (Path(file).stem[:100] for file in files):
        names = (f"{stem}{f'_{number}' if number > 1 else ''}.map.png" for number in count(1))
        name = next(name for name in names if folded(name) not in taken)
        taken.add(folded(name))
        yield name


def _maps(model: ViTMem, files: list[str], journal: Path) -> Iterator[Map | UnreadableImageError]:
    def compute(lacking: Iterable[str]) -> Iterator[object]:
        for file in lacking:
            try:
                mem, effects, margin = map_of(model, file)
                yield mem, effects.tolist(), margin
            except UnreadableImageError as error:
                yield error

    names = [short_hash(model.name, stamp(file)) for file in files]
    with open_cache(journal) as cache, progress("Explaining", len(files)) as bar:
        for saved in in_order(resumable(cache, names, files, compute, 1)):
            bar.update()
            yield saved if isinstance(saved, UnreadableImageError) else Map(saved[0], np.array(saved[1]), saved[2])

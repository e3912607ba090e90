"""Predicting memorability."""

import io
import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import numpy as np
from PIL import Image

from vitmem_data.compute.batches import in_order, map_batches, readable, resumable
from vitmem_data.compute.cache import open_cache
from vitmem_data.compute.parallel import Work
from vitmem_data.compute.precision import Precision
from vitmem_data.io import scales
from vitmem_data.io.csv_writer import csv_path, stream_csv, write_csv
from vitmem_data.io.errors import UnreadableImageError, VitmemError, mention
from vitmem_data.io.files import StrPath, given_path, given_paths, is_image, short_hash, stamp
from vitmem_data.io.images import has_channels
from vitmem_data.io.outputs import Outputs
from vitmem_data.io.scanning import mention_skipped, scan
from vitmem_data.sources.library import Example
from vitmem_model.details import Details, details_of, mention_doubts, trained_on, what_is_unknown
from vitmem_model.network.features import each_features
from vitmem_model.network.preprocessing import Photo
from vitmem_model.network.runner import ModelInput, Runner, is_tensor
from vitmem_model.network.weights import run_of, weights_file
from vitmem_model.training.reference import Reference

if TYPE_CHECKING:
    import pandas as pd
    from torch import Tensor

    from vitmem_model.network.modules import Network


def image_files(paths: StrPath | Iterable[StrPath]) -> list[str]:
    """The named files, and the images anywhere below the named folders."""
    files = []
    for path in given_paths(paths):
        if not path.exists():
            raise VitmemError(f"{path} doesn't exist. Check the path.")
        found = [str(path)]
        if path.is_dir():
            contents = scan(path)
            found = [f"{path}{os.sep}{file}" for file in contents.files if is_image(file)]
            mention_skipped(contents.without_image())
        if not found:
            raise VitmemError(
                f"{path} holds no images. Name a folder with JPEG, PNG, WebP, TIFF, HEIC or similar files."
            )
        files += found
    return list(dict.fromkeys(files))


def _is_grey_stack(pixels: np.ndarray) -> bool:
    """Three of them could as well be one image with its channels first."""
    return pixels.ndim == 3 and not has_channels(pixels) and len(pixels) != 3


def _plain_details(runner: Runner, reference: Reference | None, images: Sequence[ModelInput]) -> list[Any]:
    """As tuples, which a journal can hold."""
    described = runner.features(images)
    return [tuple(details_of(row, runner, reference)) if isinstance(row, np.ndarray) else row for row in described]


def _on_a_worker(weights: Path, device: str | None, precision: Precision) -> Work:
    return partial(_plain_details, Runner.load(weights, device, precision), Reference.read(run_of(weights)))


class ViTMem:
    """A memorability model: by default the authors' released one, or else a run folder or a .pth file.

    >>> ViTMem()("image.jpg")
    """

    def __init__(self, model: "GivenModel" = None, *, device: str | None = None, precision: Precision = "auto") -> None:
        self.weights: Path = model.weights if isinstance(model, ViTMem) else weights_file(model).absolute()
        self._device, self._precision = device, precision
        self.runner = Runner.load(self.weights, device, precision)
        self.reference = Reference.read(run_of(self.weights))
        self.name = short_hash(stamp(self.weights), self.runner.name)  # of its scores, in caches
        self.scale = self.runner.architecture.scale

    @cached_property
    def model(self) -> "Network":
        """A separate, plain float32 `nn.Module` with gradients, from N transformed images to N×1."""
        from vitmem_data.compute.device import pick_device
        from vitmem_model.network.checkpoints import load_network

        return load_network(self.weights).to(pick_device(self._device))

    def transform(self, image: Photo) -> "Tensor":
        """An image as this model's input."""
        return self.runner.architecture.preprocessing.transform(image)

    def __call__(self, images: ModelInput | Iterable[ModelInput]) -> Any:
        """A float for one image, a list for several, and a dict from path to score for a folder."""
        if isinstance(images, np.ndarray):
            is_stack = images.dtype.kind in "OU" or images.ndim == 4 or _is_grey_stack(images)
            return self._scores(list(images)) if is_stack else self._scores([images])[0]
        if is_tensor(images):
            scores = self._scores(list(images) if images.ndim == 4 else [images])  # type: ignore[union-attr]
            return scores[0] if len(scores) == 1 else scores
        if isinstance(images, str | os.PathLike) and Path(given_path(images)).is_dir():
            files = image_files([images])
            return dict(zip(files, self._scores(files), strict=True))
        if isinstance(images, str | os.PathLike | Image.Image):
            return self._scores([images])[0]
        return self._scores(list(images))

    def _scores(self, images: Sequence[ModelInput]) -> list[float]:
        return readable(map_batches(lambda: self.runner.scores, images, self.runner.runtime.batch, "Predicting"))

    def cached_scores(self, examples: Sequence[Example], cache: Path) -> list[float]:
        scores = {digest: self.runner.score(row) for digest, row in each_features(self.runner, examples, cache)}
        return [scores[example.row.digest] for example in examples]

    def stream(
        self, paths: StrPath | Iterable[StrPath], *, journal: StrPath | None = None, ray: str | None = None
    ) -> Iterator[tuple[str, float | UnreadableImageError]]:
        """Each file below `paths`, with its score or the reason why it has none. With a `journal` file, it resumes."""
        files = image_files(paths)
        found = zip(files, self._details(files, journal, ray), strict=True)
        return ((file, own if isinstance(own, UnreadableImageError) else own[0]) for file, own in found)

    def details(
        self, files: Sequence[str], *, copies: bool = True, journal: StrPath | None = None, ray: str | None = None
    ) -> Iterator[Details | UnreadableImageError]:
        """For each file. Without `copies`, only an exact file counts as trained on."""
        trained = trained_on(self.weights, files, copies, self._device)
        for file, own in zip(files, self._details(files, journal, ray), strict=True):
            yield own if isinstance(own, UnreadableImageError) else Details(*own)._replace(trained_on=trained.get(file))

    def _details(self, files: Sequence[str], journal: StrPath | None, ray: str | None) -> Iterator[Any]:
        here, size = partial(_plain_details, self.runner, self.reference), self.runner.runtime.batch
        setup = partial(_on_a_worker, self.weights, self._device, self._precision) if ray else lambda: here
        compute = partial(map_batches, setup, size=size, label="Predicting", ray=ray)
        if journal is None:
            yield from compute(files)
        else:
            with open_cache(Path(journal)) as cache:
                yield from in_order(
                    resumable(cache, [f"{self.name} {stamp(file)}" for file in files], files, compute, size)
                )

    def to_csv(
        self,
        paths: StrPath | Iterable[StrPath],
        out: StrPath | TextIO,
        *,
        details: bool = False,
        ray: str | None = None,
    ) -> list[UnreadableImageError]:
        """Write `file,mem`, resuming a file that was cut short. Unreadable images get no score, and are returned."""
        files, skipped, trained, unlike = image_files(paths), [], [], []
        fields = Details._fields if details else Details._fields[:1]
        scale = {} if self.scale in (scales.PRESUMED, scales.HIT_RATE) else {scales.COLUMN: self.scale}

        def rows(journal: Path | None) -> Iterator[Sequence[object]]:
            for file, own in zip(files, self.details(files, copies=details, journal=journal, ray=ray), strict=True):
                if isinstance(own, UnreadableImageError):
                    skipped.append(own)
                    own = Details()
                trained.extend([file] if own.trained_on else [])
                unlike.extend([file] if own.unlike_training else [])
                cells = (f"{value:.7f}" if isinstance(value, float) else value for value in own[: len(fields)])
                yield file, *cells, *scale.values()
            if len(skipped) == len(files):
                raise skipped[0]

        if isinstance(out, str | os.PathLike):
            path = Path(given_path(out))
            journal = path.with_name(f".{path.name}.resume")
            with Outputs("predict", [csv_path(path)], [self.weights]) as outputs:
                write_csv(outputs.draft(path), ["file", *fields, *scale], rows(journal))
            journal.unlink(missing_ok=True)
        else:
            stream_csv(out, ["file", *fields, *scale], rows(None))
        mention_doubts(trained, unlike)
        if details and (unknown := what_is_unknown(self.weights, self.reference)):
            mention(unknown)
        return skipped


GivenModel = StrPath | ViTMem | None


def as_model(model: GivenModel, device: str | None = None, precision: Precision = "auto") -> ViTMem:
    """A ViTMem keeps its own device and precision."""
    return model if isinstance(model, ViTMem) else ViTMem(model, device=device, precision=precision)


def predict(
    paths: StrPath | Iterable[StrPath],
    model: GivenModel = None,
    *,
    out: StrPath | None = None,
    details: bool = False,
    device: str | None = None,
    precision: Precision = "auto",
    ray: str | None = None,
) -> "pd.DataFrame":
    """The columns `file` and `mem`, which is NaN for an unreadable image. With `out`, a CSV file too, it resumes."""
    import pandas as pd

    table = out or io.StringIO()
    for error in as_model(model, device, precision).to_csv(paths, table, details=details, ray=ray):
        mention(f"No score for {error}")
    written = io.StringIO(table.getvalue()) if isinstance(table, io.StringIO) else table
    return pd.read_csv(written, dtype={"file": str}, encoding_errors="surrogateescape")

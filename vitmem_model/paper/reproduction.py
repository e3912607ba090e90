"""Running the paper's experiments, split by split."""

import json
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

import numpy as np

from vitmem_data.compute.device import pick_device, pick_dtype
from vitmem_data.corpus.deduplication import dedup
from vitmem_data.io.cells import GivenTable
from vitmem_data.io.drafts import write_json
from vitmem_data.io.errors import VitmemError
from vitmem_data.io.files import StrPath, short_hash
from vitmem_data.io.outputs import Outputs
from vitmem_data.io.rows import Row, write_rows
from vitmem_data.sources.library import Example, Library
from vitmem_model.evaluation import evaluate
from vitmem_model.network.architecture import Architecture
from vitmem_model.network.modules import Network
from vitmem_model.network.runtimes.torch_runtime import TorchRuntime
from vitmem_model.network.weights import model_name
from vitmem_model.paper.experiments import Split, experiment_name, training_splits, validation_rows
from vitmem_model.paper.results import warning, write_results
from vitmem_model.paper.validation import validate
from vitmem_model.prediction import GivenModel, as_model
from vitmem_model.results import Evaluation
from vitmem_model.training.presets import Preset, Settings, settings_for
from vitmem_model.training.runs import is_finished
from vitmem_model.training.train import train

VALIDATION_IMAGES = {"things": 26_106, "pascal": 850}


def reproduce(
    experiment: str | int,
    out: StrPath = "reproduction",
    *,
    workspace: StrPath | None = None,
    images: StrPath | None = None,
    published: StrPath | None = None,
    preset: Preset = "paper",
    splits: int | None = None,
    model: GivenModel = None,
    scores: GivenTable | None = None,
    column: str | None = None,
    overwrite: bool = False,
    dry_run: bool = False,
    device: str | None = None,
    say: Callable[[str], object] = print,
    **changes: Any,
) -> dict[str, Any]:
    """Run Table 1, 2 or 3, or validate `model` on things or pascal. Writes OUT/NAME/results.md and results.json."""
    job = Reproduction(
        experiment_name(experiment), Path(out), Library(workspace, images), published, device, dry_run, say
    )
    if job.name.startswith("table"):
        return job.table(preset, changes, splits, overwrite)
    return job.validation(model, scores, column)


@dataclass
class Reproduction:
    name: str
    out: Path
    library: Library
    published: StrPath | None
    device: str | None
    dry_run: bool
    say: Callable[[str], object]
    caveats: list[str] = field(default_factory=list)  # why the figures are not comparable with the paper's

    @property
    def folder(self) -> Path:
        return self.out / self.name

    def table(self, preset: Preset, changes: dict[str, Any], splits: int | None, overwrite: bool) -> dict[str, Any]:
        settings, outputs = settings_for(preset, **changes), self._outputs()
        planned = training_splits(self.name, self.library, self.published)
        chosen = [split for split in planned if split.name != "final"][: splits or None]
        chosen += [split for split in planned if split.name == "final"]
        rows = {(row.source, row.file): row for split in chosen for row in (*split.train, *split.test)}
        digests = {(row.source, row.file): row.digest for row, _ in self._held(list(rows.values()))}
        left = sum(not (self.folder / split.name / "result.json").exists() for split in chosen)
        # In passes through the network: a training step is three, and a split trains on nine tenths of the images.
        passes = bool(left) + 0.1 * left if settings.frozen else 2.7 * settings.epochs * left
        seconds = _seconds_per_image(Architecture(settings.backbone), self.device) * len(digests) * passes
        self.say(f"{left} of {len(chosen)} runs are left. {_duration(seconds)}")
        if self.dry_run:
            return {}
        if self.library.ws and self.library.ws.is_writable:
            dedup(self.library.ws)  # once, where each split would otherwise search anew
        results = {}
        for split in chosen:
            held = Split(split.name, _with_digests(split.train, digests), _with_digests(split.test, digests))
            result = results[split.name] = self._run(held, settings, changes, overwrite)
            spearman = "undefined" if result["spearman"] is None else f"{result['spearman']:.3f}"
            self.say(f"{split.name}: Spearman {spearman} on {result['images']:,} images")
        if len(chosen) < len(planned):
            self.caveats.append(f"only {len(chosen)} of {len(planned)} runs were made")
        with outputs:
            method = f"the {preset} preset with {settings.backbone}"
            return write_results(outputs, self.folder, self.name, results, method, self.caveats)

    def validation(self, model: GivenModel, scores: GivenTable | None, column: str | None) -> dict[str, Any]:
        outputs, rows = (
            self._outputs("predictions.csv", scores),
            validation_rows(self.name, self.library, scores, column),
        )
        held, final = self._held(rows), self.out / "table3" / "final" / "run"
        takes_final = not model and is_finished(final)
        predictor = as_model(final if takes_final else model, self.device)
        self.say(_duration(_seconds_per_image(predictor.runner.architecture, self.device) * len(held)))
        images, expected = len({row.file for row in rows}), VALIDATION_IMAGES[self.name]
        if len(rows) == len(held) and images < expected:
            self.caveats.append(f"the scores cover only {images:,} of {expected:,} images")
        if self.dry_run:
            return {}
        with outputs:
            results = validate(predictor, held, self.library, outputs, self.folder, self.published, self.device)
            method = "our final model of Table 3" if takes_final else f"the model {model_name(predictor.weights)}"
            return write_results(outputs, self.folder, self.name, results, method, self.caveats)

    def _outputs(self, further: str | None = None, scores: GivenTable | None = None) -> Outputs:
        names = filter(None, ("results.json", "results.md", further))
        return Outputs("reproduce", [self.folder / name for name in names], [scores])

    def _held(self, rows: Sequence[Row]) -> list[Example]:
        held = self.library.held(rows, self.library.images(rows))
        self.say(f"{len(held):,} of the {len(rows):,} images are here.")
        if len(held) < len(rows):
            lacking = Counter(row.source for row in rows) - Counter(row.source for row, _ in held)
            self.say(f"Missing: {', '.join(f'{count:,} of {source}' for source, count in sorted(lacking.items()))}.")
            self.caveats.append(f"only {len(held):,} of {len(rows):,} images were available")
        if crops := len(self._crops().intersection(location for _, location in held)):
            self.say(f"{crops:,} are square crops, where the paper used the whole photos. See ingest's --originals.")
            self.caveats.append(f"{crops:,} images were square crops of the paper's")
        if self.caveats:
            self.say("The figures will not be comparable with the paper's.")
        if not held:
            raise VitmemError(
                f"{self.library.name} has none of the images for {self.name}. docs/reproducing.md lists the downloads."
            )
        return held

    def _crops(self) -> set[str | None]:
        """The files of CVPR2011 and FIGRIM that a workspace has not swapped for their SUN originals."""
        kinds = self.library.ws.sources.kinds() if self.library.ws else {}
        cropped = (entry for entry in self.library.entries if kinds[entry.source] in ("cvpr2011", "figrim"))
        return {entry.location for entry in cropped if not entry.original}

    def _run(self, split: Split, settings: Settings, changes: dict[str, Any], overwrite: bool) -> Evaluation:
        """Train and test on one split, unless that has been done with the same inputs."""
        folder = self.folder / split.name
        inputs = short_hash(
            settings, [[(row.digest, row.mem, row.source) for row in rows] for rows in (split.train, split.test)]
        )
        saved, training, testing = (folder / name for name in ("result.json", "train.csv", "test.csv"))
        earlier = json.loads(saved.read_bytes()) if saved.exists() else {}
        if earlier.pop("inputs", None) == inputs:
            del earlier["warning"]
            return cast(Evaluation, earlier)
        if earlier and not overwrite:
            raise VitmemError(
                f"{folder} holds a result for other settings or images. Name another --out, or add --overwrite."
            )
        with Outputs("reproduce", [saved, training, testing]) as outputs:
            for path, rows in ((training, split.train), (testing, split.test)):
                write_rows(outputs.draft(path), rows, sha256=[row.digest for row in rows])
        where: dict[str, Any] = {"workspace": self.library.ws} if self.library.ws else {"images": self.library.name}
        train(
            training,
            folder / "run",
            preset=settings.preset,
            overwrite=overwrite,
            device=self.device,
            **where,
            **changes,
        )
        result = evaluate(folder / "run", testing, device=self.device, **where)
        with Outputs("reproduce") as outputs:
            write_json(outputs.draft(saved), {**result, "inputs": inputs, "warning": warning(self.caveats)})
        return result


def _with_digests(rows: Sequence[Row], digests: Mapping[tuple[str, str], str]) -> list[Row]:
    return [row._replace(digest=digest) for row in rows if (digest := digests.get((row.source, row.file)))]


def _seconds_per_image(architecture: Architecture, device: str | None) -> float:
    """Timed here with random weights, which take as long as trained ones."""
    picked = pick_device(device)
    runtime = TorchRuntime(Network(architecture), picked, pick_dtype(picked))
    batch = np.zeros((runtime.batch, 3, architecture.crop, architecture.crop), np.float32)
    runtime(batch)
    start = time.perf_counter()
    runtime(batch)
    return (time.perf_counter() - start) / len(batch)


def _duration(seconds: float) -> str:
    amount, unit = (seconds / 3600, "hours") if seconds > 7200 else (max(seconds / 60, 1), "min")
    return f"That takes roughly {amount:,.0f} {unit} here."

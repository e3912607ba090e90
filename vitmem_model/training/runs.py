"""The run folder: who may write to it, what it may resume, and what a finished one holds.

Work in progress lies in *.partial files, so a finished run stays whole until the one that replaces it is.
"""

import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from vitmem_data.corpus.seen import FINGERPRINTS, SEEN, write_fingerprints, write_seen
from vitmem_data.io.csv_writer import write_csv
from vitmem_data.io.drafts import Draft, write_json
from vitmem_data.io.errors import VitmemError
from vitmem_data.io.outputs import Outputs
from vitmem_data.io.ownership import Records
from vitmem_data.io.rows import Row
from vitmem_model.network.checkpoints import save_network
from vitmem_model.network.weights import is_described
from vitmem_model.training.model_card import write_model_card
from vitmem_model.training.recipe import Base, Trained
from vitmem_model.training.records import Provenance, TrainingData, Trial, best_of
from vitmem_model.training.reference import REFERENCE

NOTES = ("settings.json", SEEN, "log.csv", "curve.png", "README.md", "model.json")
RESULTS = ("curve.pdf", FINGERPRINTS, REFERENCE, "model.safetensors")
PARTIAL = ("state.partial", "pixels.partial", "seen.partial", "settings.partial")


def is_finished(run: Path) -> bool:
    return (run / "model.json").exists()


class RunFolder:
    """`plan` is what the run is asked to do: its settings, and a name for its examples."""

    def __init__(self, folder: Path, plan: dict[str, Any], inputs: Sequence[object]) -> None:
        self.folder, self.plan, self._inputs = folder, plan, inputs
        self._records = Records(folder)
        self.state, self.pixels, self.seen, self._pending = (folder / name for name in PARTIAL)

    @contextmanager
    def claimed(self, overwrite: bool) -> Iterator[None]:
        """Hold the folder. It must be new or a run's and, unless it may be overwritten, one of the same plan."""
        if any(self.folder.glob("[!.]*")) and not any(map(self._plan_in, ("settings.json", self._pending.name))):
            raise VitmemError(f"{self.folder} holds other files than a run's. Name a new or empty folder in --out.")
        Outputs("train", [self.folder / ".lock"])  # refuses a folder that can't be written
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            turn = FileLock(self.folder / ".lock").acquire(timeout=1)
        except Timeout as error:
            raise VitmemError(
                f"Another command is training into {self.folder}. Wait for it, or name another --out."
            ) from error
        with turn:
            self._take_over_format_1()
            finished = self._plan_in("settings.json") if is_finished(self.folder) else None
            earlier = finished or (self._plan_in(self._pending.name) if self.state.exists() else None)
            if earlier and earlier != self.plan and not overwrite:
                different = ", ".join(name for name in self.plan | earlier if earlier.get(name) != self.plan.get(name))
                raise VitmemError(
                    f"{self.folder} holds a run that differs in {different}. Name another --out, or add --overwrite."
                )
            if overwrite or not finished:
                self._start()
            yield

    def _plan_in(self, name: str) -> dict[str, Any] | None:
        with suppress(OSError, ValueError):
            plan = json.loads((self.folder / name).read_bytes())
            if isinstance(plan, dict) and plan.keys() >= {"preset", "backbone", "examples"}:
                return plan
        return None

    def _take_over_format_1(self) -> None:
        """Runs of version 0.2 have no record of their files, and kept their work in progress under the final names."""
        if not self._plan_in("settings.json") or self._records.of(self.folder / "settings.json"):
            return
        for name in NOTES:
            self._records.adopt_unverified(self.folder / name, "train")
        if is_finished(self.folder):
            if is_described(weights := self.folder / "model.safetensors"):
                self._records.adopt(weights, "train")
        elif self.state.exists() and not self._pending.exists():
            with self._outputs() as outputs:
                shutil.copyfile(self.folder / SEEN, outputs.draft(self.seen))
                shutil.copyfile(self.folder / "settings.json", outputs.draft(self._pending))

    def _outputs(self, *names: str) -> Outputs:
        return Outputs("train", [self.folder / name for name in names], self._inputs)

    def _start(self) -> None:
        self._outputs(*NOTES, *RESULTS)  # refuses now what it would refuse at the end
        if not self.is_pending():
            self._clear_partial()
            with self._outputs() as outputs:
                write_json(outputs.draft(self._pending), self.plan)

    def _clear_partial(self) -> None:
        for name in PARTIAL:
            (self.folder / name).unlink(missing_ok=True)
            self._records.drop(self.folder / name)

    def is_pending(self) -> bool:
        return self._plan_in(self._pending.name) == self.plan

    def save_parts(self, rows: Sequence[Row], parts: Sequence[str]) -> None:
        with self._outputs() as outputs:
            write_seen(outputs.draft(self.seen), rows, parts)

    def show_progress(self, log: Sequence[Trial]) -> None:
        if log and not is_finished(self.folder):
            with self._outputs() as outputs:
                _write_log(outputs.draft(self.folder / "log.csv"), log)

    def finish(
        self,
        trained: Trained,
        base: Base | None,
        rows: Sequence[Row],
        parts: Sequence[str],
        fingerprints: Mapping[str, bytes],
        data: TrainingData,
        processes: int,
    ) -> None:
        """The run has also seen all that its `base` saw."""
        network, log, reference = trained
        inherited = base.history.images if base else []
        known = {image.row.digest: image.fingerprint for image in inherited if image.fingerprint}
        provenance: Provenance = {
            "base": base.record if base else None,
            "processes": processes,
            "settings": {name: value for name, value in self.plan.items() if name != "examples"},
            "data": data,
            "chosen": best_of(log),
            "versions": {name: version(name) for name in ("vitmem-toolkit", "torch", "timm")},
        }
        with self._outputs() as outputs:
            write_json(outputs.draft(self.folder / "settings.json"), self.plan)
            seen = [*rows, *(image.row for image in inherited)]
            write_seen(outputs.draft(self.folder / SEEN), seen, [*parts, *["base"] * len(inherited)])
            write_fingerprints(outputs.draft(self.folder / FINGERPRINTS), {**known, **fingerprints})
            reference.write(outputs.draft(self.folder / REFERENCE))
            _write_log(outputs.draft(self.folder / "log.csv"), log)
            write_model_card(outputs, self.folder, provenance, network.architecture, rows, log)
            save_network(outputs, self.folder, network, provenance)
        self._clear_partial()


def _write_log(draft: Draft, log: Sequence[Trial]) -> None:
    write_csv(draft, list(log[0]), (trial.values() for trial in log))

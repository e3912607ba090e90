"""What it takes to run a model's file in ONNX Runtime again, noted so that torch need not be imported for it."""

import json
import os
import platform
import shutil
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple, Self
from zipfile import BadZipFile

import numpy as np

from vitmem_data.compute.precision import Precision
from vitmem_data.io.drafts import replacing
from vitmem_data.io.files import short_hash, stamp
from vitmem_model.network.architecture import Architecture
from vitmem_model.network.head import Head, Kernel
from vitmem_model.network.runtimes.onnx_runtime import FLOAT32, INT8
from vitmem_model.network.store import store_folder


def note_file(weights: Path, device: str | None, precision: Precision) -> Path:
    """Its name changes with anything that could change the choice of runtime."""
    machine = platform.node(), sys.prefix, shutil.which("nvidia-smi"), os.environ.get("CUDA_VISIBLE_DEVICES")
    files = stamp(weights), stamp(weights.with_name("model.json"))
    return store_folder() / f"{short_hash(files, machine, str(device), precision)}.npz"


class Note(NamedTuple):
    architecture: Architecture
    body: str
    runtime: str
    head: Head

    def write(self, path: Path) -> None:
        """Only of ONNX Runtime, as the other runtimes need torch in any case."""
        if self.runtime in (INT8, FLOAT32):
            facts = json.dumps([asdict(self.architecture), self.body, self.runtime])
            with replacing(path) as draft:
                np.savez(draft, facts, self.head.weight, self.head.bias, *(self.head.kernel or ()))

    @classmethod
    def read(cls, path: Path) -> Self | None:
        """None if it is absent, damaged, or about an earlier version's graph."""
        with suppress(OSError, ValueError, KeyError, EOFError, BadZipFile), np.load(path) as saved:
            facts, weight, bias, *kernel = saved.values()
            fields, body, runtime = json.loads(facts.item())
            if runtime in (INT8, FLOAT32):
                architecture = Architecture.from_json(fields)
                head = Head(weight, bias, architecture.span, Kernel(*kernel) if kernel else None)
                return cls(architecture, body, runtime, head)
        return None

"""ONNX Runtime, for vision transformers on a CPU. It starts in a fraction of the time that importing torch takes."""

from pathlib import Path

import numpy as np

from vitmem_data.compute.parallel import cores, worker_threads
from vitmem_data.io.files import digest_of, stamp
from vitmem_model.network.store import store_folder

GRAPH = 1  # raise it with any change to what the graphs compute
INT8, FLOAT32 = f"onnx{GRAPH}-int8", f"onnx{GRAPH}-float32"


class Converted:
    """The files of a body's graph for one runtime."""

    def __init__(self, body: str, name: str) -> None:
        self.name = name
        self.graph, self.weights, self._seal = (
            store_folder() / f"{body}-{name}.{suffix}" for suffix in ("onnx", "weights", "seal")
        )

    def seal(self) -> None:
        self._seal.write_text(self._state())

    def is_intact(self) -> bool:
        return all(map(Path.exists, (self.graph, self.weights, self._seal))) and (
            self._seal.read_bytes() == self._state().encode()
        )

    def _state(self) -> str:
        return f"{digest_of(self.graph)} {stamp(self.weights)}"


class OnnxRuntime:
    batch = 2  # more no longer fit in the processor's cache

    def __init__(self, converted: Converted) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()  # for the Windows builds that ignore ORT_DISABLE_TELEMETRY
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = cores() - worker_threads() + 1  # each caller works on a core of its own
        self.name = converted.name
        self._session = onnxruntime.InferenceSession(converted.graph, options, providers=["CPUExecutionProvider"])

    def __call__(self, images: np.ndarray) -> np.ndarray:
        return self._session.run(None, {"images": images})[0]

"""Writing an ONNX graph, node by node."""

from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor

OPSETS = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
IR_VERSION = 9
PAGE = 65_536  # weights that start at a multiple of this can be mapped into memory


class Graph:
    """Values go by their names. Large constants are written to `weights` at once, a file named `location`."""

    def __init__(self, weights: BinaryIO, location: Path) -> None:
        self._weights, self._location = weights, location.name
        self._nodes: list[Any] = []
        self._constants: list[TensorProto] = []

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node. An input is a value's name, or else a constant."""
        [output] = self.several(1, operator, *inputs, **attributes)
        return output

    def several(self, count: int, operator: str, *inputs: Any, **attributes: Any) -> list[str]:
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        outputs = [f"value {len(self._nodes)}.{number}" for number in range(count)]
        domain, _, operator = operator.rpartition(".")
        self._nodes.append(helper.make_node(operator, names, outputs, domain=domain, **attributes))
        return outputs

    def _constant(self, given: Any) -> str:
        values = torch.as_tensor(given).detach().contiguous().numpy()
        name = f"constant {len(self._constants)}"
        if values.nbytes < PAGE:
            self._constants.append(numpy_helper.from_array(values, name))
            return name
        start = self._weights.seek(-self._weights.tell() % PAGE, 1)
        self._weights.write(values.data)
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(values.dtype))
        constant = TensorProto(name=name, dims=values.shape, data_type=kind, data_location=TensorProto.EXTERNAL)
        for key, value in {"location": self._location, "offset": start, "length": values.nbytes}.items():
            constant.external_data.add(key=key, value=str(value))
        self._constants.append(constant)
        return name

    def linear(self, value: str, weight: Tensor, bias: Tensor | None) -> str:
        product = self("MatMul", value, weight.T)
        return product if bias is None else self("Add", product, bias)

    def serialised(self, side: int, output: str) -> bytes:
        """Its input is `images`."""
        images = helper.make_tensor_value_info("images", TensorProto.FLOAT, ["images", 3, side, side])
        features = helper.make_tensor_value_info(output, TensorProto.FLOAT, None)
        graph = helper.make_graph(self._nodes, "vitmem", [images], [features], self._constants)
        return helper.make_model(graph, opset_imports=OPSETS, ir_version=IR_VERSION).SerializeToString()

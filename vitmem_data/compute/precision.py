"""The precisions that users can ask for. It is apart from device.py, which imports torch."""

from typing import Literal

Precision = Literal["auto", "float32", "bfloat16", "float16"]

"""Image memorability: build a corpus, then train, evaluate and run ViTMem.

Names load on first use, so that importing this costs nothing.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from review_app.server import review
    from vitmem_data.building import build, build_published
    from vitmem_data.deduplication import dedup
    from vitmem_data.errors import VitmemError
    from vitmem_data.export import export
    from vitmem_data.ingestion import ingest, remove
    from vitmem_data.leaks import audit
    from vitmem_data.status import status
    from vitmem_data.verdict_files import export_verdicts, import_verdicts
    from vitmem_model.evaluation import evaluate
    from vitmem_model.prediction import ViTMem, predict
    from vitmem_model.preprocessing import transform
    from vitmem_model.reproduction import reproduce
    from vitmem_model.semantics.analysis import semantics
    from vitmem_model.training import train

_HOMES = {
    "ViTMem": "vitmem_model.prediction",
    "VitmemError": "vitmem_data.errors",
    "audit": "vitmem_data.leaks",
    "build": "vitmem_data.building",
    "build_published": "vitmem_data.building",
    "dedup": "vitmem_data.deduplication",
    "evaluate": "vitmem_model.evaluation",
    "export": "vitmem_data.export",
    "export_verdicts": "vitmem_data.verdict_files",
    "import_verdicts": "vitmem_data.verdict_files",
    "ingest": "vitmem_data.ingestion",
    "predict": "vitmem_model.prediction",
    "remove": "vitmem_data.ingestion",
    "reproduce": "vitmem_model.reproduction",
    "review": "review_app.server",
    "semantics": "vitmem_model.semantics.analysis",
    "status": "vitmem_data.status",
    "train": "vitmem_model.training",
    "transform": "vitmem_model.preprocessing",
}
__all__ = list(_HOMES)

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'vitmem' has no attribute {name!r}")
    from vitmem.arguments import taking_paths

    found = getattr(import_module(_HOMES[name]), name)
    return globals().setdefault(name, found if isinstance(found, type) else taking_paths(found))


def __dir__() -> list[str]:
    return __all__

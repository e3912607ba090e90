"""Image memorability: build a corpus, then train, evaluate and run ViTMem.

Names load on first use, so that importing this costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import vitmem_data  # it turns telemetry off, before any library starts

if TYPE_CHECKING:
    from vitmem.reviewing import review
    from vitmem_data.corpus.audit import audit
    from vitmem_data.corpus.building import build, build_published
    from vitmem_data.corpus.deduplication import dedup
    from vitmem_data.corpus.export import export
    from vitmem_data.corpus.status import status
    from vitmem_data.experiments.scoring import score
    from vitmem_data.experiments.selection import select
    from vitmem_data.io.errors import VitmemError
    from vitmem_data.sources.ingestion import ingest, remove
    from vitmem_data.verdicts.exchange import export_verdicts, import_verdicts
    from vitmem_model.crossvalidation import crossvalidate
    from vitmem_model.evaluation import evaluate
    from vitmem_model.explanation import explain
    from vitmem_model.network.preprocessing import transform
    from vitmem_model.paper.reproduction import reproduce
    from vitmem_model.paper.semantics.analysis import semantics
    from vitmem_model.prediction import ViTMem, predict
    from vitmem_model.training.train import train

_HOMES = {
    "ViTMem": "vitmem_model.prediction",
    "VitmemError": "vitmem_data.io.errors",
    "audit": "vitmem_data.corpus.audit",
    "build": "vitmem_data.corpus.building",
    "build_published": "vitmem_data.corpus.building",
    "crossvalidate": "vitmem_model.crossvalidation",
    "dedup": "vitmem_data.corpus.deduplication",
    "evaluate": "vitmem_model.evaluation",
    "explain": "vitmem_model.explanation",
    "export": "vitmem_data.corpus.export",
    "export_verdicts": "vitmem_data.verdicts.exchange",
    "import_verdicts": "vitmem_data.verdicts.exchange",
    "ingest": "vitmem_data.sources.ingestion",
    "predict": "vitmem_model.prediction",
    "remove": "vitmem_data.sources.ingestion",
    "reproduce": "vitmem_model.paper.reproduction",
    "review": "vitmem.reviewing",
    "score": "vitmem_data.experiments.scoring",
    "select": "vitmem_data.experiments.selection",
    "semantics": "vitmem_model.paper.semantics.analysis",
    "status": "vitmem_data.corpus.status",
    "train": "vitmem_model.training.train",
    "transform": "vitmem_model.network.preprocessing",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'vitmem' has no attribute {name!r}")
    from vitmem.arguments import taking_paths

    found = getattr(import_module(_HOMES[name]), name)
    return globals().setdefault(name, found if isinstance(found, type) else taking_paths(found))


def __dir__() -> list[str]:
    return __all__

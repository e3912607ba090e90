"""Figures for runs and evaluations, drawn without pyplot, which would claim a window and global state."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vitmem_data.io.outputs import Outputs

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FORMATS = (".png", ".pdf")
STYLE: Any = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
    "text.parse_math": False,
    "pdf.fonttype": 42,
}


@contextmanager
def figure(
    outputs: Outputs, path: Path, size: tuple[float, float], suffixes: tuple[str, ...] = FORMATS
) -> Iterator["Axes"]:
    import matplotlib  # here, as a command that draws nothing is quicker without it
    from matplotlib.figure import Figure

    with matplotlib.rc_context(STYLE):
        canvas = Figure(size, dpi=200, layout="constrained")
        yield canvas.subplots()
        for suffix in suffixes:
            undated = {"CreationDate": None} if suffix == ".pdf" else None  # so that a rerun gives the same bytes
            canvas.savefig(outputs.draft(path.with_suffix(suffix), is_figure=True), metadata=undated)

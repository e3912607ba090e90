"""Figures for runs and evaluations, drawn without pyplot, which would claim a window and global state."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from vitmem_data.io.outputs import Outputs

if TYPE_CHECKING:
    import pandas as pd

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
) -> Iterator[Axes]:
    with matplotlib.rc_context(STYLE):
        canvas = Figure(size, dpi=200, layout="constrained")
        yield canvas.subplots()
        for suffix in suffixes:
            undated = {"CreationDate": None} if suffix == ".pdf" else None  # so that a rerun gives the same bytes
            canvas.savefig(outputs.draft(path.with_suffix(suffix), is_figure=True), metadata=undated)


def draw_curve(outputs: Outputs, path: Path, log: "pd.DataFrame") -> None:
    """The error by epoch or, for a frozen backbone, by ridge penalty."""
    along, best = log.iloc[:, 0], log.validation_mse.idxmin()
    with figure(outputs, path, (5, 3.2)) as axes:
        for name in log.columns.intersection(["train_mse", "validation_mse"]):
            axes.plot(along, log[name], marker=".", label=name.removesuffix("_mse"))
        axes.plot(along[best], log.validation_mse[best], "ko", fillstyle="none", markersize=10, label="chosen")
        axes.set(xlabel=str(along.name).capitalize(), ylabel="Mean squared error")
        if along.name == "penalty":
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:g}")
        else:
            axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
        axes.legend(frameon=False)

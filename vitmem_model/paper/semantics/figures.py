"""The paper's Figures 1 to 3. A label is drawn only where it overlaps no other."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from vitmem_data.io.errors import needs_extra
from vitmem_data.io.outputs import Outputs
from vitmem_model.figures import figure

with needs_extra("semantics"):
    from wordfreq import zipf_frequency

LABELS = 130


class Labeller:
    def __init__(self, axes: Axes) -> None:
        self.axes, canvas = axes, axes.get_figure(root=True)
        assert canvas
        canvas.draw_without_rendering()
        canvas.set_layout_engine("none")  # measured places must stay where they are
        self.taken: list[Bbox] = [text.get_window_extent() for text in axes.texts]

    def place(
        self, text: str, point: tuple[float, float], offsets: Iterable[tuple[float, float]], **style: Any
    ) -> None:
        """At the first free one of `offsets`, in points from `point`."""
        label = self.axes.annotate(text, point, (0, 0), textcoords="offset points", ha="center", va="center", **style)
        frame, extent = self.axes.get_window_extent(), label.get_window_extent().padded(3)
        scale = self.axes.figure.dpi / 72
        for x, y in offsets:
            box = extent.translated(x * scale, y * scale)
            if frame.contains(*box.min) and frame.contains(*box.max) and not box.count_overlaps(self.taken):
                label.set_position((x, y))
                self.taken.append(box)
                return
        label.remove()


def draw_scale(outputs: Outputs, path: Path, nouns: pd.DataFrame, label: str) -> None:
    """Nouns at their mean score, sized by count: those that are frequent in the captions or in English."""
    fewest = min(3, nouns["count"].iloc[:20].min())  # one image's score says little about a noun
    repeated = nouns[nouns["count"] >= fewest]
    english = repeated.noun.map(lambda noun: zipf_frequency(noun, "en")).rank(ascending=False, method="first")
    rank = (english * 2).clip(upper=np.arange(1, len(repeated) + 1))
    shown = repeated.loc[rank.sort_values(kind="stable").index[:LABELS]].sort_index()
    low, high = shown.mem.min(), shown.mem.max()
    span = high - low or 0.1
    with figure(outputs, path, (7.2, 3.8)) as axes:
        axes.set(xlim=(low - 0.09 * span, high + 0.09 * span), ylim=(-1, 1), yticks=[], xlabel=label)
        axes.spines["left"].set_visible(False)
        labeller, colours = Labeller(axes), matplotlib.colormaps["viridis"]
        heights = [(0, height) for height in sorted(range(-130, 131, 2), key=abs)]
        for noun, count, mem in shown.itertuples(index=False):
            size = 7 + 7 * (count / shown["count"].max()) ** 0.8
            labeller.place(noun, (mem, 0), heights, fontsize=size, color=colours(0.72 * (mem - low) / span))


def draw_comparison(
    outputs: Outputs, path: Path, matched: pd.DataFrame, labels: list[str], figures: dict[str, Any]
) -> None:
    x, y = matched.mem_1, matched.mem_2
    with figure(outputs, path, (5, 4.6)) as axes:
        axes.scatter(x, y, s=12, alpha=0.75, lw=0)
        axes.margins(0.1)
        ends = np.array([x.min(), x.max()])
        axes.plot(ends, np.polyval(np.polyfit(x, y, 1), ends), color="0.75", lw=1, zorder=0)
        p = "p < 0.001" if figures["p"] < 0.001 else f"p = {figures['p']:.3f}"
        axes.set(xlabel=labels[0], ylabel=labels[1])
        axes.set_title(f"{len(matched):,} nouns: Spearman {figures['spearman']:.2f}, R² {figures['r2']:.2f}, {p}")
        labeller = Labeller(axes)
        labeller.taken += [Bbox([point, point]).padded(5) for point in axes.transData.transform(np.c_[x, y])]
        for noun, *point in matched[["noun", "mem_1", "mem_2"]].head(LABELS).itertuples(index=False):
            beside = 5 + 2 * len(noun)
            labeller.place(noun, (point[0], point[1]), [(0, 7), (0, -7), (beside, 0), (-beside, 0)], fontsize=7)

"""The plots of an evaluation."""

from pathlib import Path

from vitmem_data.io.outputs import Outputs
from vitmem_model.figures import FORMATS, figure
from vitmem_model.results import MOST_CATEGORIES, Evaluation, Predictions


def figure_files(scatter: Path, parts: Path) -> list[Path]:
    return [path.with_suffix(suffix) for path in (scatter, parts) for suffix in FORMATS]


def draw_predictions(outputs: Outputs, path: Path, predictions: Predictions, result: Evaluation) -> None:
    sources = predictions.by([row.source or "no source" for row in predictions.rows])
    with figure(outputs, path, (4.6, 4.8)) as axes:
        alpha = 0.7 if len(predictions.rows) < 2000 else 0.25
        dots = [axes.scatter(*own.arrays(), s=9, alpha=alpha, lw=0) for own in sources.values()]
        axes.set(xlabel="Measured memorability", ylabel="Predicted memorability")
        if predictions.is_on_one_scale():
            ends = *axes.get_xlim(), *axes.get_ylim()
            low, high = min(ends), max(ends)
            axes.axline((low, low), slope=1, color="0.7", lw=0.8, zorder=0)
            axes.set(xlim=(low, high), ylim=(low, high), aspect=1)
        axes.set_title(_title(result), fontsize=9)
        if len(sources) > 1:
            axes.legend(dots, [*sources], frameon=False, markerscale=2)


def _title(result: Evaluation) -> str:
    def line(*figures: tuple[str, float | None]) -> str:
        return ", ".join(words.format(value) for words, value in figures if value is not None)

    several = len(result["by_source"]) > 1
    correlations = line(
        ("Spearman {:.3f}" + " pooled" * several, result["spearman"]),
        ("{:.3f} within sources", result["within_source"] if several else None),
    )
    rest = line(
        ("{:,} images", result["images"]),
        ("MSE {:.3g}", result["mse"]),
        ("noise ceiling {:.3f}", result["noise_ceiling"]),
    )
    return f"{correlations}\n{rest}"


def draw_parts(outputs: Outputs, path: Path, result: Evaluation) -> None:
    """The correlation in each source and category, with its interval and its noise ceiling."""
    sources = result["by_source"] if len(result["by_source"]) > 1 else {}
    tables = [table for table in (sources, *result["by"].values()) if len(table) <= MOST_CATEGORIES]
    parts = [("All", result), *(both for table in tables for both in table.items())]
    with figure(outputs, path, (4.6, 1.2 + 0.24 * len(parts))) as axes:
        for row, (_, part) in enumerate(parts):
            if part["spearman"] is not None and (interval := part["spearman_interval"]):
                axes.plot(interval, [row, row], "C0", lw=1)  # type: ignore[arg-type]
                axes.plot(part["spearman"], row, "C0o", markersize=4, label="Model, with 95% interval")
            if part["noise_ceiling"] is not None:
                axes.plot(part["noise_ceiling"], row, "k|", markersize=9, label="Noise ceiling")
        axes.set_yticks(range(len(parts)), [f"{name[:30]} ({part['images']:,})" for name, part in parts])
        axes.set(xlabel="Spearman correlation", ylim=(len(parts) - 0.5, -0.5))
        marks = dict(zip(*reversed(axes.get_legend_handles_labels()), strict=True))
        axes.figure.legend(marks.values(), marks, loc="outside upper center", ncols=2, frameon=False)

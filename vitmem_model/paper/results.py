"""Our figures beside the paper's."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from vitmem_data.corpus.leaks import what_was_compared
from vitmem_data.io.drafts import write_json, write_text
from vitmem_data.io.outputs import Outputs
from vitmem_model.results import Evaluation
from vitmem_model.training.model_card import as_text

TITLES = {
    "table1": "Table 1: LaMem",
    "table2": "Table 2: LaMem and MemCat",
    "table3": "Table 3: the cleaned corpus",
    "things": "Validation on THINGS",
    "pascal": "Validation on PASCAL-S",
}
WITHOUT_LEAKS = "Ours, without leaked test images"
# Spearman and MSE as Hagen and Espeseth report them, for each part of each experiment.
PAPER: dict[str, dict[str, dict[str, tuple[float, float | None]]]] = {
    "table1": {
        "splits": {
            "ViTMem": (0.711, 0.0076),
            "MemNet": (0.64, None),
            "Squalli-Houssaini et al.": (0.72, 0.0092),
            "Leonardi et al.": (0.687, 0.0079),
        }
    },
    "table2": {"splits": {"ViTMem": (0.77, 0.005), "ResMem": (0.67, 0.009)}},
    "table3": {"splits": {"ViTMem": (0.76, 0.006)}, "final": {"ViTMem": (0.77, 0.006)}},
    "things": {"images": {"ViTMem": (0.30, None), "ResMem": (0.22, None)}},
    "pascal": {
        "images": {"ViTMem": (0.44, None), "ResMem": (0.36, None)},
        "objects": {"ViTMem": (0.21, None), "ResMem": (0.14, None)},
    },
}


def _over_runs(runs: Sequence[Any], measures: tuple[str, ...]) -> dict[str, Any]:
    figures: dict[str, Any] = {"runs": len(runs), "images": fmean(run["images"] for run in runs)}
    for measure in measures:
        values = [run[measure] for run in runs if run[measure] is not None]
        figures[measure] = {"mean": fmean(values), "sd": stdev(values) if len(values) > 1 else None} if values else None
    return figures


def _cell(figure: dict[str, Any] | None, digits: int) -> str:
    return " ± ".join(f"{value:.{digits}f}" for value in (figure or {}).values() if value is not None)


def _line(part: str, label: str, row: dict[str, Any]) -> str:
    figures = f"{_cell(row['spearman'], 3)} | {_cell(row.get('mse'), 4)}"
    return f"| {part} | {label} | {round(row['images'], 1):,g} | {figures} |"


def warning(caveats: list[str]) -> str | None:
    return f"Not comparable with the paper's figures: {', and '.join(caveats)}." if caveats else None


def write_results(
    outputs: Outputs, folder: Path, name: str, runs: Mapping[str, Evaluation], method: str, caveats: list[str]
) -> dict[str, Any]:
    """Write results.json and results.md, and give the former's content with the latter's as `markdown`."""
    measures = ("spearman", "mse") if name.startswith("table") else ("spearman",)  # other experiments have other scales
    lines = [f"# {TITLES[name]}", "", *([f"**{warning(caveats)}**", ""] if caveats else [])]
    lines += [f"Ours: {as_text(method)}. ± is the standard deviation over splits.", ""]
    lines += ["| Part | Model | Test images | Spearman | MSE |", "|---|---|---|---|---|"]
    parts = {}
    for part, theirs in PAPER[name].items():
        chosen = [run for key, run in runs.items() if part == ("splits" if key.startswith("split") else key)]
        if not chosen:
            continue
        ours, unseen = _over_runs(chosen, measures), [run["unseen"] for run in chosen]
        clean = _over_runs(unseen, measures) if all(unseen) else None
        paper = {model: {"spearman": spearman, "mse": mse} for model, (spearman, mse) in theirs.items()}
        parts[part] = {"ours": ours, "without_leaks": clean, "paper": paper}
        lines += [_line(part, label, row) for label, row in (("Ours", ours), (WITHOUT_LEAKS, clean)) if row]
        for model, (spearman, mse) in theirs.items():
            lines.append(f"| {part} | {model}, the paper's | | {spearman} | {mse or ''} |")
    if compared := [run["compared"] for run in runs.values() if run["compared"]]:
        lines += ["", f"For leaks, in the last run: {what_was_compared(compared[-1])}"]
    results = {
        "experiment": name,
        "method": method,
        "comparable": not caveats,
        "warning": warning(caveats),
        "parts": parts,
        "runs": runs,
    }
    write_json(outputs.draft(folder / "results.json"), results)
    write_text(outputs.draft(folder / "results.md"), markdown := "\n".join(lines) + "\n")
    return results | {"markdown": markdown}

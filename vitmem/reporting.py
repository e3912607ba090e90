"""Printing an evaluation."""

import textwrap
from typing import Any

from vitmem.advice import say_compared
from vitmem_data.io.errors import counted


def figures(result: Any, sign: str = "") -> str:
    def figure(name: str, digits: int) -> str:
        if result[name] is None:
            return "undefined"
        value, low, high = (f"{number:{sign}.{digits}f}" for number in (result[name], *result[f"{name}_interval"]))
        return f"{value} ({low} to {high})"

    words = [f"Spearman {figure('spearman', 3)}", *[f"MSE {figure('mse', 4)}"] * (result["mse"] is not None)]
    if result.get("noise_ceiling") is not None:
        words.append(f"noise ceiling {result['noise_ceiling']:.3f} (split-half {result['split_half']:.3f})")
    return ", ".join([*words, counted(result["images"], "image")])


def say_figures(result: Any) -> None:
    print(f"All: {figures(result)}. In brackets are 95% intervals.")
    if len(result["by_source"]) > 1 and result["within_source"] is not None:
        print(f"Within sources: Spearman {result['within_source']:.3f}")
    for source, part in result["by_source"].items():
        print(f"  {source}: {figures(part)}")
    for column, parts in result["by"].items():
        print(f"By {column}:")
        for value, part in parts.items():
            print(f"  {value}: {figures(part)}")
    if any(part["noise_ceiling"] is not None for part in (result, *result["by_source"].values())):
        print(textwrap.fill(result["noise_ceiling_definition"], 110))
    measured, predicted = (" and ".join(result["scales"][side]) for side in ("measured", "predicted"))
    if len(result["scales"]["measured"]) > 1:
        print(f"The scores are on {measured}, so they are not pooled. If they are one scale, name it with --scale.")
    elif result["mse"] is None:
        print(f"No MSE: the scores are on {measured}, and the predictions on {predicted}. See --scale.")
    if result["skipped"]:
        print(f"Left out {counted(result['skipped'], 'row')} without an image, a score or a prediction.")


def say_seen(result: Any, model: str) -> None:
    from vitmem_data.corpus.leaks import is_by_content

    if not (compared := result["compared"]):
        print(f"What {model.lower()} was trained on is unknown.")
        return
    if result["seen"]:
        print(f"{model} was trained on {result['seen']:,} of these images, or on copies.")
        print(f"Unseen: {figures(result['unseen'])}")
    elif is_by_content(compared) and result["history_complete"]:
        print(f"{model} was trained on none of these images.")
    else:
        print(f"None of these images was found among those that {model.lower()} was trained on.")
    if not result["history_complete"]:
        print("It started from a .pth file, whose training images are unknown.")
    say_compared(compared)


def say_comparison(result: Any, other: str) -> None:
    print(f"{other}: {figures(result['other'])}")
    if result["other_seen"] is None:
        print(f"What {other} was trained on is unknown.")
    elif result["other_seen"]:
        print(f"{other} was trained on {result['other_seen']:,} of these images, or on copies.")
    print(f"Difference: {figures(result['difference'], '+')}")
    if result["unseen_difference"]:
        print(f"Difference on images that neither saw: {figures(result['unseen_difference'], '+')}")

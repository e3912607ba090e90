"""A run's README.md and learning curve."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from vitmem_data.io.drafts import write_text
from vitmem_data.io.outputs import Outputs
from vitmem_data.io.rows import Row
from vitmem_data.io.scales import meaning
from vitmem_model.figures import figure
from vitmem_model.network.architecture import Architecture
from vitmem_model.training.citations import PAPER, Work, works_behind
from vitmem_model.training.records import Provenance, Trial, best_of
from vitmem_model.training.ridge import MOST_LANDMARKS

CARD = """---
library_name: vitmem-toolkit
tags: [image-memorability]
---

# ViTMem, {title}

Predicts how memorable an image is, in the units of its training data: {meaning}.

    from vitmem import ViTMem
    ViTMem("path/to/this/folder")("image.jpg")

## Methods

{methods}

## Training

It saw the {images:,} images in `seen.csv`, from {split}: {sources}.{inherited}

| Validation Spearman | Validation MSE |
|---|---|
| {spearman} | {mse:.5f} |

![Learning curve](curve.png)

## Limits

The validation figures come from the training file and chose the {choice}, so they flatter the model: judge it with
`vitmem evaluate` on a test file, or with `vitmem crossvalidate`. Scores mean what the training scores mean, for images
like those. The licences of the backbone and of the training images apply to these weights.

## References

{references}
"""


def as_text(name: str) -> str:
    """A name that Markdown shows as it is."""
    return re.sub(r"([\\`*_\[\]<>|&#!$~:])", r"\\\1", " ".join(name.split()))


def write_model_card(
    outputs: Outputs,
    run: Path,
    provenance: Provenance,
    architecture: Architecture,
    rows: Sequence[Row],
    log: Sequence[Trial],
) -> None:
    settings, chosen, base = provenance["settings"], provenance["chosen"], provenance["base"]
    sources = Counter(row.source for row in rows)
    backbone_works, data_works = works_behind(architecture.backbone, sources)
    _draw_curve(outputs, run / "curve.png", log)
    inherited = ""
    if base:
        unknown = "" if base["complete"] else ", and on others that are unknown"
        inherited = f" The model that it started from was trained on {base['images']:,} more that are listed{unknown}."
    card = CARD.format(
        title=f"adapted from {as_text(base['name'])}" if base else f"{settings['preset']} preset",
        meaning=as_text(meaning(architecture.scale)),
        methods=_methods(provenance, architecture, len(rows), _cited(backbone_works), _cited(data_works)),
        images=len(rows),
        split=as_text(provenance["data"]["split"]),
        sources=", ".join(
            f"{count:,} {as_text(source) or 'without a source'}" for source, count in sources.most_common()
        ),
        inherited=inherited,
        spearman="undefined" if chosen["validation_spearman"] is None else f"{chosen['validation_spearman']:.3f}",
        mse=chosen["validation_mse"],
        choice="penalty" if settings["frozen"] else "epoch",
        references="\n".join(f"- {work.reference}" for work in sorted([PAPER, *backbone_works, *data_works])),
    )
    write_text(outputs.draft(run / "README.md"), card)


def _draw_curve(outputs: Outputs, path: Path, log: Sequence[Any]) -> None:
    """The error by epoch or, for a frozen backbone, by ridge penalty."""
    best: Any = best_of(log)
    along = "penalty" if "penalty" in best else "epoch"
    with figure(outputs, path, (5, 3.2)) as axes:
        for part in ("train", "validation"):
            if (error := f"{part}_mse") in best:
                axes.plot([trial[along] for trial in log], [trial[error] for trial in log], marker=".", label=part)
        axes.plot(best[along], best["validation_mse"], "ko", fillstyle="none", markersize=10, label="chosen")
        axes.set(xlabel=along.capitalize(), ylabel="Mean squared error")
        if along == "penalty":
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:g}")
        else:
            axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
        axes.legend(frameon=False)


def _cited(works: Sequence[Work]) -> str:
    return f" ({'; '.join(work.short for work in works)})" if works else ""


def _methods(
    provenance: Provenance, architecture: Architecture, images: int, backbone_cited: str, data_cited: str
) -> str:
    """A paragraph for a paper."""
    settings, chosen, base = provenance["settings"], provenance["chosen"], provenance["base"]
    resize, crop = architecture.preprocessing
    backbone = f"{as_text(architecture.backbone)}{backbone_cited}"
    start = (
        f"the trained model {as_text(base['name'])}, which is built on {backbone}"
        if base
        else f"the pretrained {backbone}"
    )
    sentences = [
        f"Memorability was predicted with the ViTMem toolkit, version {provenance['versions']['vitmem-toolkit']}, "
        f"which follows {PAPER.short.replace(', ', ' (')}).",
        f"The model started from {start}, and was trained on {images:,} images{data_cited}.",
        f"It predicts {as_text(meaning(architecture.scale))}.",
        f"Images were resized to {resize} × {resize} pixels"
        + (f", of which the central {crop} × {crop} were used." if crop < resize else "."),
    ]
    if settings["frozen"]:
        layers = ", ".join(str(layer + 1) for layer in architecture.layers)
        features = f"pooled features of its layers {layers}" if layers else "the features of its last layer"
        kind = "ridge regression" + " with a quadratic kernel" * (images <= MOST_LANDMARKS)
        sentences += [
            f"The network's weights were frozen, and the logits of the scores were fitted by {kind} on {features}"
            + (", added to a multiple of the starting model's logit." if base else "."),
            f"The penalty ({chosen['penalty']:g}) was chosen on held-out training images.",
        ]
    else:
        sentences += [
            f"All weights were fine-tuned with Adam on the mean squared error, in augmented batches of "
            f"{settings['batch_size']}, at a peak learning rate of {settings['learning_rate']:g}.",
            f"Of {settings['epochs']} epochs, that with the lowest error on held-out training images was kept (epoch "
            f"{chosen['epoch']:.0f}).",
        ]
    sentences.append("Copies of an image were found automatically, and were held out together.")
    return " ".join(sentences)

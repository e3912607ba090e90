"""The options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

Workspace = Annotated[Path, Option("--workspace", "-w", help="The folder that holds the work on one corpus.")]
InWorkspace = Annotated[Path | None, Option("--workspace", "-w", help="Take the images from this workspace.")]
Images = Annotated[Path | None, Option(help="Find the images anywhere below this folder.")]
Published = Annotated[Path | None, Option(help="A copy of the authors' split files, instead of downloading them.")]
SkipMissing = Annotated[bool, Option("--skip-missing", help="Leave out rows without an image or a score.")]
Device = Annotated[str | None, Option(help="cpu, cuda, cuda:1 or mps. By default the fastest present.")]
Precision = Annotated[
    Literal["auto", "float32", "bfloat16", "float16"], Option(help="auto takes the fastest that proves accurate.")
]
Ray = Annotated[str | None, Option(metavar="ADDRESS", help="Run the network on this Ray cluster.")]
PresetName = Literal["paper", "quick", "best"]
Preset = Annotated[PresetName, Option(help="paper fine-tunes; quick and best fit a head on a frozen backbone.")]
Backbone = Annotated[str | None, Option(help="Any timm model, instead of the preset's.")]
Epochs = Annotated[int | None, Option(help="For the paper preset, which has 5.")]
Column = Annotated[str | None, Option(help="The header of the scores, where it is not mem or the like.")]
Scale = Annotated[
    str | None, Option(help="What the scores are: hit-rate, corrected, dprime, percent or a name of your own.")
]
By = Annotated[list[str] | None, Option(metavar="COLUMN", help="Also give the figures for each value of this column.")]
Base = Annotated[
    Path | None, Option("--from", metavar="MODEL", help="Adapt this run, .pth file or `released` to the scores.")
]

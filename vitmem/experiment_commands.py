"""The commands that lead to an experiment and back."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

import vitmem
from vitmem import options
from vitmem_data.io.errors import counted

app = Typer()


@app.command()
def export(workspace: options.Workspace, out: Annotated[Path, Option(help="The folder to write.")]) -> None:
    """Write the corpus with its images for Hugging Face datasets."""
    lacking = vitmem.export(workspace, out)
    print(f"Load it with datasets.load_dataset({str(out)!r})")
    if lacking:
        print(f"No image for {counted(lacking, 'row')}")

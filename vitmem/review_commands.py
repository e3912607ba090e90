"""The commands for judging pairs."""

import signal
import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Option, Typer

import vitmem
from vitmem import options

app = Typer()


@app.command()
def review(
    workspace: Annotated[
        Path | None, Option("--workspace", "-w", help="The corpus to review. Without one, the app only scores images.")
    ] = None,
    model: Annotated[
        Path | None, Option(help="A run folder or a .pth file to score with. By default the released weights.")
    ] = None,
    device: options.Device = None,
    port: Annotated[int | None, Option(help="By default the first free one from 8501.")] = None,
    host: Annotated[str, Option(help="Beyond loopback, the app asks for a token.")] = "127.0.0.1",
    reviewer: Annotated[str | None, Option(help="The name that the app suggests. By default your login.")] = None,
    browser: Annotated[bool, Option(help="Open the app, when run in a terminal.")] = True,
) -> None:
    """Judge doubtful pairs, look through a corpus and score images in a browser."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # end as on Ctrl+C, so that pairs.csv gets written
    opens = browser and sys.stdout.isatty()
    vitmem.review(workspace, model=model, device=device, host=host, port=port, reviewer=reviewer, browser=opens)


@app.command()
def verdicts(action: Literal["export", "import"], file: Path, workspace: options.Workspace) -> None:
    """Export or import verdicts as CSV."""
    if action == "export":
        print(f"Wrote {vitmem.export_verdicts(workspace, file):,} entries to {file}")
    else:
        added, waiting = vitmem.import_verdicts(workspace, file)
        print(f"Imported {added:,} new entries. {waiting:,} are about images that {workspace} doesn't have yet.")

"""Naming the command to run next, ready to paste."""

from pathlib import Path
from typing import TYPE_CHECKING

from vitmem_data.io.errors import command_line

if TYPE_CHECKING:
    from vitmem_data.corpus.leaks import Compared


def say_next(*words: object) -> None:
    print("Next:", command_line("vitmem", *words))


def say_step(workspace: Path, step: str) -> None:
    """The command for one of `Status.next_step`'s steps."""
    from vitmem_data.io.files import given_path
    from vitmem_data.workspace import Workspace

    ws = Workspace(given_path(workspace))
    missing, is_published = ws.folder / "missing.csv", ws.builds.was_published()
    skipping = ["--skip-missing"] if is_published and missing.exists() and missing.read_bytes().count(b"\n") > 1 else []
    arguments: dict[str, list[object]] = {
        "ingest": ["KIND", "PATH"],
        "build": ["--published"] * is_published,
        "export": ["--format", "folder", "--out", "clean"],
        "train": [workspace / "splits" / "train.csv", "--preset", "quick", "--out", "run", *skipping],
    }
    say_next(step, *arguments.get(step, []), "-w", workspace)


def say_compared(compared: "Compared") -> None:
    from vitmem_data.corpus.leaks import is_by_content, what_was_compared

    print(what_was_compared(compared))
    if not is_by_content(compared):
        print("Copies may have been missed. To compare all by content, give their images with -w or --images.")

"""Naming the command to run next, ready to paste."""

import shlex
from pathlib import Path


def say_next(*words: object) -> None:
    print("Next: vitmem", shlex.join(map(str, words)))


def say_step(workspace: Path, step: str) -> None:
    """The command for one of `Status.next_step`'s steps."""
    arguments: dict[str, list[object]] = {
        "ingest": ["KIND", "PATH"],
        "train": [workspace / "splits" / "train.csv", "--preset", "quick", "--out", "run"],
    }
    say_next(step, *arguments.get(step, []), "-w", workspace)

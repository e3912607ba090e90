"""The `vitmem` command."""

import atexit
import gc
import io
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option, Typer
from typer.core import TyperGroup

from vitmem import corpus_commands, experiment_commands, model_commands, review_commands
from vitmem_data.io.errors import VitmemError, explained

INTERRUPTED = 130

TOPICS = {
    "Score images": ("predict", "explain"),
    "Clean a folder, or build a corpus": (
        *("ingest", "dedup", "review", "verdicts", "build", "export", "audit", "status", "remove"),
    ),
    "Run an experiment": ("select", "score"),
    "Train and test a model": ("train", "evaluate", "crossvalidate", "reproduce", "semantics"),
    "Try it out": ("demo",),
}


class CommandsByTopic(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for topic, names in TOPICS.items():
            with formatter.section(topic):
                formatter.write_dl([(f"{name:13}", self.commands[name].get_short_help_str(100)) for name in names])


app = Typer(
    cls=CommandsByTopic,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # names in messages stay text, and help appears twice as fast
    pretty_exceptions_enable=False,
)


def show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("vitmem-toolkit", version("vitmem-toolkit"))
        raise Exit


@app.callback()
def options(
    _: Annotated[bool, Option("--version", callback=show_version, help="Show the version and exit.")] = False,
) -> None:
    """Build deduplicated image memorability corpora, and train, evaluate and run ViTMem."""


@app.command()
def demo(out: Annotated[Path, Option(help="The folder to work in.")] = Path("vitmem-demo")) -> None:
    """Run the whole job on a small built-in example."""
    from vitmem.example import run_demo

    run_demo(out, lambda words: app(words, standalone_mode=False))


app.add_typer(corpus_commands.app)
app.add_typer(review_commands.app)
app.add_typer(model_commands.app)
app.add_typer(experiment_commands.app)


def main() -> None:
    gc.set_threshold(2000, 10, 1000)  # or walking all rows of a large corpus, time and again, takes much of the time
    atexit.register(gc.freeze)  # sweeping the large libraries at exit takes up to half a second
    if isinstance(sys.stdout, io.TextIOWrapper):  # Windows would write a redirected table in its own code page
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    try:
        app(prog_name="vitmem")
    except SystemExit as end:
        if end.code == INTERRUPTED:
            print("\nStopped. Run the same command to go on.", file=sys.stderr)
        raise
    except (VitmemError, OSError) as error:
        message = explained(error)
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(2)

"""Writing files so that no reader ever sees half of one.

Every writer takes a `Draft`. What users see gets its draft from `Outputs`; our caches and other internals, from
`replacing`.
"""

import json
import os
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NewType

from vitmem_data.io.files import StrPath, short_hash

Draft = NewType("Draft", Path)


@contextmanager
def blaming(path: StrPath) -> Iterator[None]:
    """A full disk names no file by itself."""
    try:
        yield
    except OSError as error:
        error.filename = str(path)
        raise


def new_draft(path: Path) -> Draft:
    path.parent.mkdir(parents=True, exist_ok=True)
    return Draft(path.with_name(f"{_prefix(path)}{os.getpid()}{path.suffix}"))


def clear_drafts(paths: Collection[Path], before: float) -> None:
    """Those that a killed command left. Each folder is listed once, however many of the paths are in it."""
    starts = {(path.parent, _prefix(path)) for path in paths}
    for folder in {path.parent for path in paths}:
        for other in folder.glob(".draft-*"):
            with suppress(OSError):
                if (folder, other.name[: len(_prefix(other))]) in starts and other.stat().st_mtime < before:
                    other.unlink()


def _prefix(path: Path) -> str:
    return f".draft-{short_hash(path.name)}-"


@contextmanager
def replacing(path: Path) -> Iterator[Draft]:
    """The draft takes the place of `path` once complete."""
    start = time.time()
    with replacing_one_of_many(path) as draft:
        yield draft
    clear_drafts([path], start)


@contextmanager
def replacing_one_of_many(path: Path) -> Iterator[Draft]:
    """As `replacing`, for a caller that then clears the old drafts of all its paths at once."""
    draft = new_draft(path)
    try:
        with blaming(path):
            yield draft
            draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(draft: Draft, text: str) -> None:
    draft.write_bytes(text.encode())


def write_json(draft: Draft, content: object) -> None:
    draft.write_bytes(json.dumps(content, indent=2, ensure_ascii=False).encode(errors="backslashreplace") + b"\n")

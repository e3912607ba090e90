"""The folder in the user's cache for what is derived from models. Its oldest entries make way for new ones."""

import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from vitmem_data.workspace import cache_folder

BYTES = 4 * 10**9


def store_folder() -> Path:
    try:
        (folder := cache_folder() / "models").mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:  # a cluster's nodes may have no home folder to write to
        return Path(_scratch().name)
    return folder


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="vitmem-", ignore_cleanup_errors=True)


def make_room() -> None:
    with suppress(OSError):  # another process is using the file, or has just deleted it
        room = BYTES
        for path in sorted(store_folder().iterdir(), key=lambda path: -path.stat().st_mtime):
            if (room := room - path.stat().st_size) < 0:
                path.unlink()

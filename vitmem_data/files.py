"""Finding, naming and safely writing files."""

import hashlib
import json
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from vitmem_data.errors import VitmemError

StrPath = str | os.PathLike[str]

IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".apng", ".gif", ".bmp", ".webp", ".tif", ".tiff"),
    *(".heic", ".heif", ".avif", ".jp2", ".ppm", ".pgm", ".pbm"),
)


def is_image(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES)


def given_path(path: object) -> str:
    """A path from a user's program, where no shell has expanded `~`."""
    if not isinstance(path, str | os.PathLike):
        raise VitmemError(f"Got a {type(path).__name__} in place of a path. Save it, and name its file or folder.")
    return os.path.expanduser(path)


def given_paths(paths: StrPath | Iterable[StrPath]) -> list[Path]:
    return [Path(given_path(path)) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def list_files(folder: StrPath) -> list[str]:
    """The sorted relative paths below `folder`, without hidden files, archive litter and workspaces."""
    found: list[str] = []
    visited = set()
    folders = [(os.fspath(folder), "")]
    links: list[tuple[str, str]] = []
    while folders or links:
        path, prefix = (folders or links).pop()  # links last, so that a folder is known by its real name
        if (real := os.path.realpath(path)) in visited:
            continue
        visited.add(real)
        with os.scandir(path) as scan:
            entries = {entry.name: entry for entry in scan if entry.name[0] != "." and entry.name != "__MACOSX"}
        if prefix and "workspace.sqlite" in entries:
            continue
        for name, entry in sorted(entries.items()):
            if entry.is_dir():
                (links if entry.is_symlink() else folders).append((entry.path, f"{prefix}{name}/"))
            else:
                found.append(prefix + name)
    return sorted(found)


def sha256(path: StrPath) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def stamp(location: StrPath) -> str:
    """It changes with the file, and two paths to one file share it."""
    try:
        stat = os.stat(location)
    except OSError:
        return ""
    return f"{stat.st_ino or location}:{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}"


def fingerprint(*parts: object) -> str:
    """A name for some plain values that is the same on every machine."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


@contextmanager
def blaming(path: StrPath) -> Iterator[None]:
    """A full disk names no file by itself."""
    try:
        yield
    except OSError as error:
        error.filename = str(path)
        raise


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Give a draft to write. It takes the place of `path` once complete, so no reader sees half a file."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    prefix, start = f".draft-{fingerprint(path.name)}-", time.time()
    draft = path.with_name(f"{prefix}{os.getpid()}{path.suffix}")
    try:
        with blaming(path):
            yield draft
            draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    for other in path.parent.glob(f"{prefix}*"):
        with suppress(OSError):
            if other.stat().st_mtime < start:  # a killed command left it
                other.unlink()


def write_bytes(path: StrPath, content: bytes | memoryview) -> None:
    """For libraries whose own writers hide a full disk behind errors of their own."""
    with replacing(path) as draft:
        draft.write_bytes(content)


def write_text(path: StrPath, text: str) -> None:
    write_bytes(path, text.encode())


def write_json(path: StrPath, content: object) -> None:
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False) + "\n")

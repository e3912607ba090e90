"""Finding files, and naming them by their content."""

import hashlib
import os
import re
from collections.abc import Iterable
from pathlib import Path

from vitmem_data.io.errors import VitmemError

StrPath = str | os.PathLike[str]

IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".gif", ".bmp", ".webp", ".tif", ".tiff"),
    *(".heic", ".heif", ".avif", ".jp2", ".ppm", ".pgm", ".pbm"),
)
END_OF_JPEG = b"\xff\xd9"
DIGEST = re.compile("[0-9a-f]{64}")


def is_image(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES)


def forward_slashes(name: str) -> str:
    """A path as a table gives it, perhaps from Windows."""
    return name.replace("\\", "/").removeprefix("./")


def given_path(path: object) -> str:
    """A path from a user's program, where no shell has expanded `~`."""
    if not isinstance(path, str | os.PathLike):
        raise VitmemError(f"Got a {type(path).__name__} in place of a path. Save it, and name its file or folder.")
    return os.path.expanduser(path)


def given_paths(paths: StrPath | Iterable[StrPath]) -> list[Path]:
    return [Path(given_path(path)) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def digest_of(path: StrPath) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def stamp(location: StrPath) -> str:
    """It changes with the file, and two paths to one file share it."""
    try:
        stat = os.stat(location)
    except OSError:
        return ""
    return f"{stat.st_ino or location}:{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}"


def short_hash(*parts: object) -> str:
    """A name for some plain values that is the same on every machine."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def ends_like_a_jpeg(path: StrPath) -> bool:
    with Path(path).open("rb") as file:
        file.seek(-len(END_OF_JPEG), os.SEEK_END)
        return file.read() == END_OF_JPEG

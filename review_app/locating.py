"""Finding an image's file, which may have been renamed or replaced since the workspace last looked."""

from collections.abc import Iterable
from functools import lru_cache

from vitmem_data.io.errors import UnreadableImageError
from vitmem_data.io.files import digest_of, stamp
from vitmem_data.workspace.records import Entry


def located(digest: str, files: Iterable[Entry]) -> str:
    """One that still has this content. A verdict on another picture, or its features, would be stored as this one's."""
    problem = UnreadableImageError(digest, "it is not in the workspace")
    for file in files:
        location = str(file.location)
        if (present := stamp(location)) and (present == file.stamp or _digest(location, present) == digest):
            return location
        problem = UnreadableImageError(file.file, "it has changed" if present else "it is gone")
    raise problem


@lru_cache(maxsize=4096)
def _digest(location: str, stamp: str) -> str | None:
    try:
        return digest_of(location)
    except OSError:
        return None

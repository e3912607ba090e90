"""The errors and remarks that users are meant to read."""

import errno
import re
import shlex
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager


class VitmemError(Exception):
    """A problem that the user can mend. The message names the file, the cause and the mend."""


class MissingColumnError(VitmemError):
    """A table lacks `columns`, by their headers."""

    def __init__(self, message: str, columns: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.columns = columns


class UnreadableImageError(VitmemError):
    def __init__(self, image: object, reason: str) -> None:
        super().__init__(image, reason)
        self.image, self.reason = image, reason

    def __str__(self) -> str:
        return f"{self.image}: {self.reason}. Replace the file or leave it out."


def mention(event: str) -> None:
    """Tell the user of something that they didn't ask for."""
    print(event, file=sys.stderr)


def explained(error: Exception) -> str:
    """With the mend, which our own errors already name."""
    if not isinstance(error, OSError):
        return str(error)
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        mend = "Free some space on its disk"
    elif isinstance(error, PermissionError):
        mend = "Close it if it is open in another program, such as Excel, and check its permissions"
    else:
        mend = "Check the path and its disk"
    return f"{error.filename or 'A file'}: {error.strerror or error}. {mend}."


def some(names: Iterable[object], most: int = 3) -> str:
    """The first few names, for a message about many."""
    listed = [str(name) for name in names]
    return ", ".join(listed[:most]) + (f" and {len(listed) - most:,} more" if len(listed) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise VitmemError(
            f"This needs the {extra} extra, as {error.name} is not installed. In the toolkit's checkout, run: "
            f"pip install '.[{extra}]'"
        ) from error


@contextmanager
def downloading(model: str) -> Iterator[None]:
    """Explain a failure to fetch `model`, which the hub's clients report through many unrelated exception types."""
    try:
        yield
    except Exception as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise VitmemError(
            f"Could not load the model {model}: {cause}. Check its name and your connection to huggingface.co, "
            "or set HF_HOME to a copy of the cache of a machine that has it."
        ) from error


def command_line(*words: object) -> str:
    """Ready to paste. On Windows, double quotes are the only ones that both cmd and PowerShell take."""
    if sys.platform != "win32":
        return shlex.join(map(str, words))
    return " ".join(word if re.fullmatch(r"[\w.:/\\-]+", word) else f'"{word}"' for word in map(str, words))

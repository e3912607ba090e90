"""The one rule for what commands write.

A command replaces or deletes only what it wrote itself, and never one of its inputs. It refuses before its long work,
and its earlier results stand until all of the new ones are whole.
"""

import os
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Self

from vitmem_data.io.drafts import Draft, clear_drafts, new_draft, replacing
from vitmem_data.io.errors import VitmemError, explained, some
from vitmem_data.io.files import StrPath, digest_of, stamp
from vitmem_data.io.ownership import Records


class Outputs:
    """Make one before the work, with the paths to come. Their drafts take their places when its block ends well.

    Those `inputs` that are no paths, such as a DataFrame or None, are ignored. A command with a `home` folder has its
    earlier results there deleted, where it doesn't write them again.
    """

    def __init__(
        self,
        command: str,
        paths: Iterable[StrPath | None] = (),
        inputs: Iterable[object] = (),
        home: Path | None = None,
    ) -> None:
        self._command, self._start = command, time.time()
        self._inputs = [given for given in inputs if isinstance(given, str | os.PathLike)]
        self._digests: dict[tuple[Path, str], str] = {}
        self._drafts: dict[Path, Draft] = {}
        self._figures: set[Path] = set()
        self._spared: set[Path] = set()
        self._home = home and _real(home)
        named = [_real(path) for path in paths if path]
        if twice := [path for path, count in Counter(named).items() if count > 1]:
            raise VitmemError(f"{twice[0]} would hold two different results. Give each its own name.")
        self.check(named)

    def draft(self, path: StrPath, *, is_figure: bool = False) -> Draft:
        """A figure is never taken for one of the user's images."""
        path = _real(path)
        self.check([path])
        self._drafts[path] = new_draft(path)
        if is_figure:
            self._figures.add(path)
        return self._drafts[path]

    def spare(self, path: StrPath, digest: str) -> bool:
        """Let an earlier result stand if it has this content already, and say whether it does."""
        path = _real(path)
        if path.is_file() and self._owns(path) and self._digest(path) == digest:
            self._spared.add(path)
        return path in self._spared

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        try:
            if error is None:
                self._put_in_place()
            elif isinstance(error, OSError) and self._drafts:
                latest, draft = list(self._drafts.items())[-1]
                if str(error.filename or draft) == str(draft):  # a full disk names no file by itself
                    error.filename = str(latest)
        finally:
            for draft in self._drafts.values():
                draft.unlink(missing_ok=True)

    def check(self, further: Iterable[StrPath]) -> None:
        """Refuse now what couldn't be written later. It serves for paths that become known only during the work."""
        paths = list(map(_real, further))
        for path in paths:
            _check_place(path)
            if self._is_input(path):
                raise VitmemError(
                    f"{path} is an input of vitmem {self._command}, which would write over it. "
                    "Rename it, or have the results written elsewhere."
                )
        if foreign := [path for path in paths if path.exists() and path.stat().st_size and not self._owns(path)]:
            raise VitmemError(
                f"vitmem {self._command} would write over {some(foreign)}, which it didn't write or which has been "
                "edited since. Move or delete what is there, or have the results written elsewhere."
            )

    def _is_input(self, path: Path) -> bool:
        return path.exists() and any(Path(given).exists() and path.samefile(given) for given in self._inputs)

    def _records(self, path: Path) -> Records:
        return Records(self._home if self._home and path.is_relative_to(self._home) else path.parent)

    def _owns(self, path: Path) -> bool:
        written = self._records(path).of(path)
        return written is not None and written.command == self._command and self._digest(path) in written.digests

    def _digest(self, path: Path) -> str:
        key = path, stamp(path)
        if key not in self._digests:
            self._digests[key] = digest_of(path)
        return self._digests[key]

    def _put_in_place(self) -> None:
        self.check(list(self._drafts))
        changed = []
        for path, draft in self._drafts.items():
            new, old = digest_of(draft), [self._digest(path)] if path.exists() else []
            self._records(path).keep(path, self._command, list(dict.fromkeys([new, *old])), path in self._figures)
            if [new] != old:
                changed.append(path)
        for path in self._outdated():
            path.unlink()
            self._records(path).drop(path)
        # Were the command killed right here, a new test file beside an old training file would leak.
        for path in reversed(changed[1:]):
            path.unlink(missing_ok=True)
        for path in changed:
            self._drafts[path].replace(path)
        clear_drafts([*self._drafts, *(self._records(path).record(path) for path in self._drafts)], self._start)

    def _outdated(self) -> list[Path]:
        if not self._home:
            return []
        records = Records(self._home)
        earlier = {self._home / written.name: written for written in records.all() if written.command == self._command}
        current = {*self._drafts, *self._spared}
        return [
            path
            for path, written in earlier.items()
            if path not in current and records.is_unedited(written) and not self._is_input(path)
        ]


def write_once(path: Path, content: bytes) -> None:
    """For a file that never changes, and so needs no record."""
    if not path.exists():
        with replacing(path) as draft:
            draft.write_bytes(content)
    elif path.read_bytes() != content:
        raise VitmemError(
            f"{path} exists with other content. Move or delete it, or have the results written elsewhere."
        )


def _real(path: StrPath) -> Path:
    return Path(os.path.realpath(path))


def _check_place(path: Path) -> None:
    folder = next(folder for folder in path.parents if folder.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise VitmemError(f"{path} can't be written, as {folder} is no folder that you may write to. Name another.")
    if path.is_file():
        try:
            path.open("ab").close()  # fails if it is protected or, on Windows, open in Excel
        except OSError as error:
            raise VitmemError(explained(error)) from error
    elif path.exists():
        raise VitmemError(f"{path} is a folder or a device, where a file is to be written. Name a file.")

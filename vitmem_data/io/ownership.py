"""The record of which files we wrote. It lies in a hidden folder beside them, so it moves and is copied with them."""

import json
import shutil
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from vitmem_data.io.drafts import replacing, replacing_one_of_many, write_json
from vitmem_data.io.files import digest_of, short_hash

RECORDS = ".vitmem"


class Written(NamedTuple):
    name: str  # below the folder of its records
    command: str
    digests: list[str]  # with the one before, for a command that is killed between recording and replacing
    is_figure: bool = False


class Records:
    """Of the files in or below one folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def record(self, path: Path) -> Path:
        return self.folder / RECORDS / f"{short_hash(self._name(path))}.json"

    def of(self, path: Path) -> Written | None:
        return _read(self.record(path))

    def all(self) -> list[Written]:
        return [written for path in sorted((self.folder / RECORDS).glob("[!.]*.json")) if (written := _read(path))]

    def is_unedited(self, written: Written) -> bool:
        with suppress(OSError):
            return digest_of(self.folder / written.name) in written.digests
        return False

    def keep(self, path: Path, command: str, digests: list[str], is_figure: bool = False) -> None:
        written = Written(self._name(path), command, digests, is_figure)
        if written != self.of(path):
            with replacing_one_of_many(self.record(path)) as draft:
                write_json(draft, written._asdict())

    def drop(self, path: Path) -> None:
        self.record(path).unlink(missing_ok=True)

    def adopt(self, path: Path, command: str) -> None:
        """Count a file as written by `command`. The caller has other proof that replacing it loses nothing."""
        self.keep(path, command, [digest_of(path)])

    def adopt_unverified(self, path: Path, command: str) -> None:
        """For what a release without records wrote. It may have been edited since, so a copy stays here."""
        if path.is_file() and not self.of(path):
            with replacing(self.folder / RECORDS / "earlier" / self._name(path)) as draft:
                shutil.copyfile(path, draft)
            self.adopt(path, command)

    def _name(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()


def _read(record: Path) -> Written | None:
    try:
        return Written(**json.loads(record.read_bytes()))
    except (OSError, ValueError, TypeError):
        return None

"""The workspace's SQLite file. Only this package sends it SQL."""

import json
import shutil
import sqlite3
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from vitmem_data.io.errors import VitmemError
from vitmem_data.workspace.migrations import MIGRATIONS
from vitmem_data.workspace.sharing import turn_at

PATIENCE = 60  # seconds


class Database:
    """Each call opens its own connection, so any thread may use it."""

    def __init__(self, path: Path) -> None:
        self.path = self._file = path
        self._is_copy = False

    def read_a_copy(self) -> None:
        """For a read-only folder, in which SQLite can neither open its write-ahead log nor migrate."""
        scratch = Path(tempfile.mkdtemp(prefix="vitmem-"))
        weakref.finalize(self, shutil.rmtree, scratch, ignore_errors=True)
        for file in filter(Path.exists, (self.path, self.path.with_name(f"{self.path.name}-wal"))):
            shutil.copyfile(file, scratch / file.name)
        self._file = scratch / self.path.name
        if not self.is_current():
            self.migrate()
        self._is_copy = True

    def check_writable(self) -> None:
        if self._is_copy:
            raise VitmemError(f"{self.path.parent} is read-only. Copy it, or get permission to write to it.")

    def is_current(self) -> bool:
        return self._format() == len(MIGRATIONS)

    def _format(self) -> int:
        [[version]] = self.query("PRAGMA user_version")
        if version > len(MIGRATIONS):
            raise VitmemError(
                f"{self.path} has format {version}, and this vitmem reads up to {len(MIGRATIONS)}. "
                "Upgrade vitmem-toolkit."
            )
        return int(version)

    def migrate(self) -> None:
        self.query("PRAGMA journal_mode = WAL")
        with self.transaction() as db:
            for step in MIGRATIONS[self._format() :]:
                step(db)
            db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            with (
                turn_at(self._file.parent, PATIENCE),
                closing(sqlite3.connect(self._file, timeout=PATIENCE, isolation_level=None)) as db,
            ):
                db.execute("PRAGMA synchronous = FULL")
                yield db
        except sqlite3.DatabaseError as error:
            mend = "Check its disk's free space and permissions, or restore the file from a backup."
            raise VitmemError(f"{self.path}: {error}. {mend}") from error

    @contextmanager
    def transaction(self, dispensable: bool = False) -> Iterator[sqlite3.Connection]:
        """All of the writes are on disk when the block ends, or none of them.

        In a read-only folder, `dispensable` ones go to the copy, and last as long as that does.
        """
        if not dispensable:
            self.check_writable()
        with self._connection() as db, db:
            db.execute("PRAGMA cache_size = -100000")  # up to 100 MB: writing by digest touches pages at random
            db.execute("BEGIN IMMEDIATE")
            yield db

    def query(self, sql: str, values: Sequence[object] = ()) -> list[Any]:
        return list(self.stream(sql, values))

    def stream(self, sql: str, values: Sequence[object] = ()) -> Iterator[Any]:
        with self._connection() as db:
            yield from db.execute(sql, values)

    def setting(self, name: str, default: Any = None) -> Any:
        stored = self.query("SELECT value FROM settings WHERE name = ?", [name])
        return json.loads(stored[0][0]) if stored else default


def save_setting(db: sqlite3.Connection, name: str, value: object) -> None:
    db.execute("REPLACE INTO settings VALUES (?, ?)", [name, json.dumps(value)])

"""Results that are slow to compute and safe to lose."""

import marshal
import sqlite3
import sys
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from vitmem_data.compute.parallel import chunks
from vitmem_data.io.errors import VitmemError


class Cache:
    """Plain values by name. A damaged entry counts as absent."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db

    def get(self, name: str) -> Any:
        return next(self.get_each([name]))

    def get_each(self, names: Sequence[str]) -> Iterator[Any]:
        """Faster than asking for one at a time, which locks the file anew."""
        for asked in chunks(names, 500):
            query = f"SELECT name, value, checksum FROM entries WHERE name IN ({', '.join('?' * len(asked))})"
            rows = self.db.execute(query, asked).fetchall()
            intact = {
                name: value
                for name, value, checksum in rows
                if isinstance(value, bytes) and zlib.crc32(value) == checksum
            }
            yield from (marshal.loads(intact[name]) if name in intact else None for name in asked)

    def put(self, entries: Iterable[tuple[str, Any]]) -> None:
        rows = [(name, zlib.crc32(saved := marshal.dumps(value)), saved) for name, value in entries]
        with self.db:
            self.db.executemany("REPLACE INTO entries VALUES (?, ?, ?)", rows)

    def forget(self, start: str) -> None:
        """Delete the entries whose names begin with `start`."""
        with self.db:
            self.db.execute("DELETE FROM entries WHERE name >= ? AND name < ?", [start, start + chr(sys.maxunicode)])


def _connect(path: Path) -> sqlite3.Connection:
    db = sqlite3.connect(path, timeout=60)
    try:
        # No write-ahead log: caches lie in home folders, which on a network don't support one.
        db.executescript("""
            PRAGMA journal_mode = DELETE; PRAGMA synchronous = OFF;
            CREATE TABLE IF NOT EXISTS entries (name TEXT PRIMARY KEY, checksum INTEGER, value BLOB)
        """)
        if db.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            raise sqlite3.DatabaseError
    except sqlite3.DatabaseError:
        db.close()
        raise
    return db


@contextmanager
def open_cache(path: Path) -> Iterator[Cache]:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        try:
            db = _connect(path)
        except sqlite3.OperationalError:
            raise
        except sqlite3.DatabaseError:  # damaged, so start again
            for suffix in ("", "-journal"):
                Path(f"{path}{suffix}").unlink(missing_ok=True)
            db = _connect(path)
        with closing(db):
            yield Cache(db)
    except sqlite3.DatabaseError as error:
        raise VitmemError(
            f"{path}: {error}. Free some space on its disk, or delete the file: it is only a cache."
        ) from error

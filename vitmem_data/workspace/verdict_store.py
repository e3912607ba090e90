"""The log of verdicts, which only grows."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta

from vitmem_data.workspace.database import Database, save_setting
from vitmem_data.workspace.records import LogEntry

INSERT = "INSERT OR IGNORE INTO verdicts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"


def time_stamp(time: datetime) -> str:
    return time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def time_after(latest: str | None) -> str:
    """Now, but after every entry so far: the latest verdict wins, and clocks differ between machines."""
    now = datetime.now(UTC)
    return time_stamp(max(now, datetime.fromisoformat(latest) + timedelta(microseconds=1)) if latest else now)


class VerdictStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def log(self, after: int = 0) -> list[LogEntry]:
        """The entries in the order of their arrival, without the first `after`."""
        stored = self._database.query("SELECT * FROM verdicts WHERE rowid > ? ORDER BY rowid", [after])
        return list(map(LogEntry._make, stored))

    def count(self) -> int:
        return self._database.query("SELECT count(*) FROM verdicts")[0][0]

    def append(self, entries: Iterable[LogEntry], after: int | None = None) -> bool:
        """Give them the present time. They are on disk when this returns True.

        With `after`, the length of the log that the caller has read, nothing is stored if the log has grown since.
        """
        with self._database.transaction() as db:
            if after is not None and db.execute("SELECT 1 FROM verdicts WHERE rowid > ?", [after]).fetchone():
                return False
            time = time_after(db.execute("SELECT max(time) FROM verdicts").fetchone()[0])
            db.executemany(INSERT, [entry._replace(time=time) for entry in entries])
        return True

    def replaced(self) -> dict[str, str]:
        """By the digest of a judged image, that of the file in its place, until the finder has compared the two."""
        return self._database.setting("replaced", {})

    def note_replaced(self, successors: Mapping[str, str]) -> None:
        if not successors:
            return
        judged = {digest: digest for entry in self.log() for digest in entry.key} | self.replaced()
        present = {old: successors.get(new, new) for old, new in judged.items()}
        with self._database.transaction() as db:
            save_setting(db, "replaced", {old: new for old, new in present.items() if old != new})

    def forget_replaced(self) -> None:
        with self._database.transaction() as db:
            save_setting(db, "replaced", {})

    def merge(self, entries: Iterable[LogEntry]) -> int:
        """Add another log's entries as they are. Gives how many were new."""
        with self._database.transaction() as db:
            return max(db.executemany(INSERT, entries).rowcount, 0)

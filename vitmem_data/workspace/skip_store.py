"""The pairs that each reviewer has skipped."""

from collections.abc import Iterable

from vitmem_data.workspace.database import Database
from vitmem_data.workspace.records import Skip


class SkipStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, reviewer_id: str) -> list[Skip]:
        """The oldest first."""
        stored = self._database.query("SELECT * FROM skips WHERE reviewer_id = ? ORDER BY rowid", [reviewer_id])
        return list(map(Skip._make, stored))

    def add(self, skips: Iterable[Skip]) -> None:
        with self._database.transaction(dispensable=True) as db:
            db.executemany("INSERT OR IGNORE INTO skips VALUES (?, ?, ?, ?, ?, ?)", skips)

    def remove(self, reviewer_id: str, action: str) -> None:
        with self._database.transaction(dispensable=True) as db:
            db.execute("DELETE FROM skips WHERE reviewer_id = ? AND action = ?", [reviewer_id, action])

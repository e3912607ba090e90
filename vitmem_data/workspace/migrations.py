"""Step N takes a workspace from format N to N + 1. A released step never changes."""

import json
import sqlite3
from contextlib import suppress
from pathlib import Path

from vitmem_data.io.files import digest_of, short_hash, stamp
from vitmem_data.io.ownership import Records


def _run(db: sqlite3.Connection, script: str) -> None:
    """Unlike `executescript`, within the open transaction."""
    for statement in script.split(";"):
        db.execute(statement)


def create(db: sqlite3.Connection) -> None:
    _run(
        db,
        """
        CREATE TABLE sources (name TEXT PRIMARY KEY, kind TEXT NOT NULL, root TEXT NOT NULL);
        CREATE TABLE images (
            source TEXT NOT NULL, file TEXT NOT NULL, path TEXT, mem REAL, details TEXT NOT NULL,
            stamp TEXT, digest TEXT, width INTEGER, height INTEGER, problem TEXT,
            PRIMARY KEY (source, file)
        );
        CREATE INDEX images_by_digest ON images (digest);
        CREATE TABLE pairs (
            a TEXT NOT NULL, b TEXT NOT NULL, score REAL NOT NULL, status TEXT NOT NULL, relation TEXT NOT NULL,
            similarity REAL, hash_distance INTEGER, overlap REAL, transform TEXT,
            PRIMARY KEY (a, b)
        );
        CREATE TABLE verdicts (
            time TEXT NOT NULL, reviewer TEXT NOT NULL, verdict TEXT NOT NULL, a TEXT NOT NULL, b TEXT NOT NULL,
            keep TEXT NOT NULL, settles INTEGER NOT NULL, action TEXT NOT NULL,
            UNIQUE (action, a, b, verdict)
        );
        CREATE TABLE sides (split TEXT, image TEXT, side INTEGER NOT NULL, PRIMARY KEY (split, image)) WITHOUT ROWID;
        CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)
        """,
    )


def join_by_content(db: sqlite3.Connection) -> None:
    """Scores and sides went by a file's name. They now go by its digest."""
    _run(
        db,
        """
        ALTER TABLE images ADD COLUMN listed_name TEXT;
        ALTER TABLE images ADD COLUMN listed_digest TEXT;
        ALTER TABLE images ADD COLUMN original INTEGER NOT NULL DEFAULT 0;
        UPDATE images SET listed_name = file, listed_digest = CASE WHEN problem IS NULL THEN digest END
            WHERE mem NOT NULL OR details != '{}';
        UPDATE images SET stamp = NULL, digest = NULL, width = NULL, height = NULL, problem = NULL WHERE path IS NULL;

        INSERT OR IGNORE INTO sides
            SELECT split, substr(digest, 1, 24), side
            FROM images CROSS JOIN (SELECT DISTINCT split AS known FROM sides)
            CROSS JOIN sides ON split = known AND image = source || '/' || file WHERE digest NOT NULL;
        DELETE FROM sides WHERE instr(image, '/');

        ALTER TABLE sources ADD COLUMN home TEXT;
        ALTER TABLE sources ADD COLUMN origin TEXT;
        ALTER TABLE sources ADD COLUMN tables TEXT NOT NULL DEFAULT '{}';
        ALTER TABLE sources ADD COLUMN score_column TEXT;
        ALTER TABLE sources ADD COLUMN originals TEXT
        """,
    )
    for row, details in db.execute(
        """SELECT rowid, details FROM images WHERE instr(details, '"original"')"""
    ).fetchall():
        others = json.loads(details)
        if original := others.pop("original", None):
            db.execute(
                "UPDATE images SET original = 1, listed_digest = NULL, path = ?, details = ? WHERE rowid = ?",
                [original, json.dumps(others), row],
            )
    settings = {name: json.loads(value) for name, value in db.execute("SELECT * FROM settings")}
    for name, kind in db.execute("SELECT name, kind FROM sources").fetchall():
        origin = settings.get(f"origin of {name}", {})
        tables = {
            table: digest_of(table) if stamp(table) == was else "" for table, was in origin.get("stamps", {}).items()
        }
        db.execute(
            "UPDATE sources SET origin = ?, tables = ?, originals = ? WHERE name = ?",
            [
                origin.get("path") if kind == "cvpr2011" else None,
                json.dumps(tables),
                settings.get(f"originals of {name}"),
                name,
            ],
        )
    db.execute("DELETE FROM settings WHERE name LIKE 'origin of %' OR name LIKE 'originals of %'")
    [[_, _, file]] = db.execute("PRAGMA database_list").fetchall()
    _adopt_outputs(Path(file).parent, searched="searched" in settings, built="last settings" in settings)


def _adopt_outputs(folder: Path, searched: bool, built: bool) -> None:
    """Format 1 kept the checksums of a build's CSV files alone. The others may have been edited, so a copy stays."""
    records = Records(folder)
    unverified = {"pairs.csv": "dedup", "skipped.csv": "dedup"} if searched else {}
    if built:
        unverified |= dict.fromkeys(("manifest.parquet", "report.html", "provenance.json"), "build")
        with suppress(OSError, ValueError, KeyError):
            for name, digest in json.loads((folder / "provenance.json").read_bytes())["sha256"].items():
                if (folder / name).is_file() and digest_of(folder / name) == digest:
                    records.adopt(folder / name, "build")
    for name, command in unverified.items():
        records.adopt_unverified(folder / name, command)


def tell_reviewers_apart(db: sqlite3.Connection) -> None:
    """A reviewer was a name. Each now gets an id from their first action, which every copy of the log agrees on.

    Their skips are stored too, and their reasons for excluding images.
    """
    _run(
        db,
        """
        ALTER TABLE verdicts ADD COLUMN reviewer_id TEXT NOT NULL DEFAULT '';
        ALTER TABLE verdicts ADD COLUMN reason TEXT NOT NULL DEFAULT '';
        CREATE INDEX verdicts_by_time ON verdicts (time);
        CREATE TABLE skips (
            reviewer_id TEXT NOT NULL, action TEXT NOT NULL, a TEXT NOT NULL, b TEXT NOT NULL,
            status TEXT NOT NULL, log_length INTEGER NOT NULL,
            UNIQUE (reviewer_id, action, a, b)
        )
        """,
    )
    first_actions = dict(db.execute("SELECT reviewer, action FROM verdicts ORDER BY time DESC, action DESC"))
    db.executemany(
        "UPDATE verdicts SET reviewer_id = ? WHERE reviewer = ?",
        [(f"r{short_hash(action)}", name) for name, action in first_actions.items()],
    )


MIGRATIONS = [create, join_by_content, tell_reviewers_apart]

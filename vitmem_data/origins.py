"""Where each source's scores came from, so that a corrected table is noticed."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from vitmem_data.files import StrPath, stamp
from vitmem_data.workspace import Workspace, save_setting


def remember_origin(ws: Workspace, source: str, path: Path, scores: StrPath | None, tables: Iterable[StrPath]) -> None:
    origin = {
        "path": str(path),
        "scores": scores and str(Path(scores).resolve()),
        "stamps": {str(Path(table).resolve()): stamp(table) for table in tables},
    }
    with ws.transaction() as db:
        save_setting(db, f"origin of {source}", origin)


def edited_origins(ws: Workspace) -> dict[str, dict[str, Any]]:
    """By source. A table that is gone is no edit: its scores stay."""
    origins = {source: ws.setting(f"origin of {source}") for source in ws.kinds()}
    return {
        source: origin
        for source, origin in origins.items()
        if origin
        and all(map(os.path.isfile, origin["stamps"]))
        and any(stamp(table) != earlier for table, earlier in origin["stamps"].items())
    }

"""The workspace: one SQLite database, the files written from it, and caches that can be deleted."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vitmem_data.io.errors import VitmemError
from vitmem_data.io.files import StrPath, short_hash
from vitmem_data.workspace.build_store import BuildStore
from vitmem_data.workspace.database import Database
from vitmem_data.workspace.pair_store import PairStore
from vitmem_data.workspace.sharing import mark_if_shared
from vitmem_data.workspace.side_store import SideStore
from vitmem_data.workspace.skip_store import SkipStore
from vitmem_data.workspace.source_store import SourceStore
from vitmem_data.workspace.verdict_store import VerdictStore


class Workspace:
    """A folder that holds the work on one corpus. Any thread may use it."""

    def __init__(self, folder: StrPath, create: bool = False) -> None:
        self.folder = Path(folder).resolve()
        self.cache = self.folder / "cache"
        database = self._database = Database(self.folder / "workspace.sqlite")
        if create:
            self.folder.mkdir(parents=True, exist_ok=True)
        elif not database.path.exists():
            raise VitmemError(
                f"{folder} is not a workspace. Check the path, or start one: vitmem ingest KIND PATH -w {folder}"
            )
        self.is_writable = all(os.access(path, os.W_OK) for path in (self.folder, database.path) if path.exists())
        if self.is_writable:
            mark_if_shared(self.folder)
            if not database.is_current():
                with self.exclusive():
                    database.migrate()
        else:
            database.read_a_copy()
            self.cache = cache_folder()
        self.sources = SourceStore(database, self.folder)
        self.pairs = PairStore(database)
        self.verdicts = VerdictStore(database)
        self.skips = SkipStore(database)
        self.sides = SideStore(database)
        self.builds = BuildStore(database, self.folder)

    def __fspath__(self) -> str:
        return str(self.folder)

    def edition(self) -> str:
        """It changes with anything stored that a build depends on."""
        return short_hash(self.sources.edition(), self.pairs.search_name(), self.verdicts.count())

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Let commands that change the workspace take turns. Reviewing needs no turn."""
        from filelock import FileLock, Timeout

        self._database.check_writable()
        lock = FileLock(self.folder / ".lock", is_singleton=True)
        try:
            lock.acquire(timeout=1)
        except Timeout:
            from tqdm import tqdm

            with tqdm(desc=f"Waiting for another command to finish with {self.folder}", bar_format="{desc}"):
                lock.acquire()
        try:
            yield
        finally:
            lock.release()


def open_workspace(workspace: StrPath, create: bool = False) -> Workspace:
    return workspace if isinstance(workspace, Workspace) else Workspace(workspace, create)


def cache_folder(ws: Workspace | None = None) -> Path:
    """The workspace's cache or, without one, the user's."""
    import platformdirs

    return ws.cache if ws else platformdirs.user_cache_path("vitmem")

"""Sharing a workspace between machines.

SQLite's write-ahead log is coordinated through one machine's memory, and each machine caches an open file by itself, so
two that have the database open at once destroy it. On a network drive they take turns, from opening it to closing it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from vitmem_data.io.errors import VitmemError

MARK = ".shared"  # a folder. It also binds the file server, to which the workspace is local

# Linux and macOS name a mount's type. FUSE, other than for a disk, carries sshfs and most cloud drives.
NETWORK_TYPES = (
    *("nfs", "cifs", "smb", "afp", "afs", "webdav"),
    *("lustre", "gpfs", "beegfs", "ceph", "panfs", "wekafs", "gfs", "ocfs"),
    *("9p", "virtiofs", "vboxsf", "drvfs", "fuse", "macfuse", "osxfuse"),
)


def mark_if_shared(folder: Path) -> None:
    if _is_on_a_network(folder):
        (folder / MARK).mkdir(exist_ok=True)


@contextmanager
def turn_at(folder: Path, seconds: float) -> Iterator[None]:
    """A workspace on one machine's disk needs none."""
    if not (folder / MARK).exists():
        yield
        return
    from filelock import FileLock, Timeout

    lock = FileLock(folder / MARK / "lock", mode=0o666, is_singleton=True)  # colleagues have accounts of their own
    try:
        turn = lock.acquire(seconds, poll_interval=0.005)
    except Timeout as error:
        raise VitmemError(f"Another program keeps {folder} busy. Let it finish or stop it, and try again.") from error
    with turn:
        yield


def _is_on_a_network(folder: Path) -> bool:
    """`folder` is resolved, which on Windows turns a mapped drive into its server's name."""
    if folder.drive:
        return folder.drive.startswith("\\\\")
    types = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    own = next((types[place] for place in (folder, *folder.parents) if place in types), "")
    return own.startswith(NETWORK_TYPES) and own != "fuseblk"

"""A workspace that several machines open. Only the system's list of mounts is made up."""

from concurrent.futures import ThreadPoolExecutor, wait
from types import SimpleNamespace

import psutil
import pytest

import vitmem
from vitmem import VitmemError
from vitmem_data.workspace import Workspace, database
from vitmem_data.workspace.database import Database


def mounted(monkeypatch, types):
    mounts = [SimpleNamespace(mountpoint=str(folder), fstype=name) for folder, name in types.items()]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)


def waits_for_a_writer(ws):
    with ThreadPoolExecutor(1) as other:
        with Database(ws.folder / "workspace.sqlite").transaction():
            reading = other.submit(ws.verdicts.count)
            has_waited = not wait([reading], 1).done
        assert reading.result() == 0
    return has_waited


@pytest.mark.parametrize(("name", "is_shared"), [("nfs4", True), ("fuse.sshfs", True), ("fuseblk", False)])
def test_on_a_network_drive_one_program_at_a_time_has_the_database_open(tmp_path, ws, monkeypatch, name, is_shared):
    mounted(monkeypatch, {"/": "ext4"})
    on_the_file_server = Workspace(ws, create=True)
    mounted(monkeypatch, {"/": "ext4", tmp_path: name})
    Workspace(ws)
    assert waits_for_a_writer(on_the_file_server) == is_shared


def test_a_local_disk_below_a_network_drive_is_local(tmp_path, ws, monkeypatch):
    mounted(monkeypatch, {"/": "nfs", tmp_path: "xfs"})
    assert not waits_for_a_writer(Workspace(ws, create=True))


def test_a_turn_that_never_comes_is_an_error(ws, monkeypatch):
    mounted(monkeypatch, {"/": "cifs"})
    monkeypatch.setattr(database, "PATIENCE", 0.1)
    stored = Workspace(ws, create=True)
    holding = Database(ws / "workspace.sqlite").transaction()
    with holding, ThreadPoolExecutor(1) as other, pytest.raises(VitmemError, match="busy"):
        other.submit(stored.verdicts.count).result()


def test_a_build_on_a_network_drive_is_the_same(example, ws, monkeypatch):
    mounted(monkeypatch, {"/": "smbfs"})
    vitmem.ingest("folder", example / "images", ws, scores=example / "synthetic_scores.csv", name="example")
    vitmem.build(ws)
    assert (ws / "manifest.csv").read_bytes() == (example / "ws/manifest.csv").read_bytes()

"""Downloads. Each is made when it is asked for, since a colleague's verdict may be newer than the page."""

import io
import tempfile
import zipfile
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from vitmem_data.corpus.status import status
from vitmem_data.io.errors import VitmemError, explained
from vitmem_data.io.ownership import Records
from vitmem_data.verdicts.exchange import export_verdicts
from vitmem_data.workspace import Workspace

EVERYTHING = "corpus.zip"


def built_files(ws: Workspace) -> list[str]:
    names = (written.name for written in Records(ws.folder).all() if written.command == "build")
    return sorted(name for name in names if (ws.folder / name).is_file())


def corpus_kind(ws: Workspace) -> str:
    return "published" if ws.builds.was_published() else "own"


def download_name(kind: str, name: str) -> str:
    """The authors' rows never pass for the lab's own."""
    return ("published_" if kind == "published" else "") + name.rpartition("/")[2]


def send_built(ws: Workspace, request: Request) -> Response:
    kind, name = request.path_params["kind"], request.path_params["name"]
    return _attachment(download_name(kind, name), lambda: _current(ws, kind, name))


def send_verdicts(ws: Workspace, _: Request) -> Response:
    def exported() -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            export_verdicts(ws, path := Path(folder, "verdicts.csv"))
            return path.read_bytes()

    return _attachment("verdicts.csv", exported)


def _current(ws: Workspace, kind: str, name: str) -> bytes:
    from vitmem_data.corpus.building import build, build_published

    with ws.exclusive() if ws.is_writable else nullcontext():
        if kind != corpus_kind(ws) or not built_files(ws):
            now = "the authors' published corpus" if ws.builds.was_published() else "your own corpus"
            raise VitmemError(f"The last build has changed since you opened Files, to {now}. Reload that page.")
        if not status(ws).built:
            (build_published if kind == "published" else build)(ws)
        if name == EVERYTHING:
            return _zipped(ws, kind)
        if name not in built_files(ws):
            raise VitmemError(f"The present build has no {name}. Reload Files.")
        return (ws.folder / name).read_bytes()


def _zipped(ws: Workspace, kind: str) -> bytes:
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name in built_files(ws):
            archive.write(ws.folder / name, f"{download_name(kind, 'corpus')}/{name}")
    return content.getvalue()


def _attachment(name: str, content: Callable[[], bytes]) -> Response:
    headers = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
    try:
        made = content()
    except (VitmemError, OSError) as error:
        cause = explained(error) if isinstance(error, OSError) else error
        return PlainTextResponse(f"Nothing was downloaded. {cause}", 409, headers)
    headers["Content-Disposition"] = f"attachment; filename*=utf-8''{quote(name)}"
    return Response(made, headers=headers, media_type="application/octet-stream")

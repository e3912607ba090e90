"""Downloads. Each is made when it is asked for, since a colleague's verdict may be newer than the page."""

import io
import tempfile
import zipfile
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from urllib.parse import parse_qsl, quote, urlencode

from starlette.requests import Request
from starlette.responses import Response

from review_app.responses import UNSNIFFED, as_text
from vitmem_data.corpus.status import status
from vitmem_data.io.errors import VitmemError, explained
from vitmem_data.io.files import digest_of, short_hash
from vitmem_data.io.ownership import Records
from vitmem_data.verdicts.exchange import export_verdicts
from vitmem_data.workspace import Workspace

EVERYTHING = "corpus.zip"
REMEMBERED_SPLITS = 20  # so many fit in a cookie

Taken = dict[str, str]  # the split files that a browser has downloaded, each with a checksum of what it got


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
    cookie = f"vitmem-splits-{short_hash(str(ws.folder), kind)}"

    def attached() -> Response:
        taken = dict(parse_qsl(request.cookies.get(cookie, "")))
        with ws.exclusive() if ws.is_writable else nullcontext():
            _bring_up_to_date(ws, kind)
            if name == EVERYTHING:
                content, taken = _zipped(ws, kind), {}
            else:
                content = _built_file(ws, name)
                taken = _with_split(ws, kind, name, taken) if name.startswith("splits/") else taken
        response = _attachment(download_name(kind, name), content)
        response.set_cookie(cookie, urlencode(list(taken.items())[-REMEMBERED_SPLITS:]), httponly=True)
        return response

    return _or_refusal(attached)


def send_verdicts(ws: Workspace, _: Request) -> Response:
    def attached() -> Response:
        with tempfile.TemporaryDirectory() as folder:
            export_verdicts(ws, path := Path(folder, "verdicts.csv"))
            return _attachment(path.name, path.read_bytes())

    return _or_refusal(attached)


def _bring_up_to_date(ws: Workspace, kind: str) -> None:
    from vitmem_data.corpus.building import build, build_published

    if kind != corpus_kind(ws) or not built_files(ws):
        now = "the authors' published corpus" if ws.builds.was_published() else "your own corpus"
        raise VitmemError(f"The last build has changed since you opened Files, to {now}. Reload that page.")
    if not status(ws).built:
        (build_published if kind == "published" else build)(ws)


def _built_file(ws: Workspace, name: str) -> bytes:
    if name not in built_files(ws):
        raise VitmemError(f"The present build has no {name}. Reload Files.")
    return (ws.folder / name).read_bytes()


def _with_split(ws: Workspace, kind: str, name: str, taken: Taken) -> Taken:
    """A verdict can move an image to the test side, so an older training file would share it with the new test file.

    Whoever takes a file for the second time has started on a new set.
    """
    present = {own: digest_of(ws.folder / own)[:16] for own in built_files(ws) if own == name or own in taken}
    outdated = [own for own in present if taken.get(own, present[own]) != present[own]]
    if outdated and name not in outdated:
        earlier = download_name(kind, outdated[0])
        raise VitmemError(
            f"{earlier} has changed since you downloaded it, and splits from two builds can have images in common. "
            f"Download {earlier} again first, or take {download_name(kind, EVERYTHING)}."
        )
    return {own: present[own] for own in present if own not in outdated and own != name} | {name: present[name]}


def _zipped(ws: Workspace, kind: str) -> bytes:
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name in built_files(ws):
            archive.write(ws.folder / name, f"{download_name(kind, 'corpus')}/{name}")
    return content.getvalue()


def _attachment(name: str, content: bytes) -> Response:
    headers = {"Cache-Control": "no-store", "Content-Disposition": f"attachment; filename*=utf-8''{quote(name)}"}
    return Response(content, headers=headers | UNSNIFFED, media_type="application/octet-stream")


def _or_refusal(attached: Callable[[], Response]) -> Response:
    try:
        return attached()
    except (VitmemError, OSError) as error:
        return as_text(f"Nothing was downloaded. {explained(error)}", 409)

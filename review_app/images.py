"""The workspace's images, for the browser. They are asked for by digest, so no request can name another file."""

import io
import json
from functools import lru_cache

from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response

from review_app.queue import ReviewQueue
from vitmem_data.io.errors import UnreadableImageError
from vitmem_data.io.files import digest_of, stamp
from vitmem_data.io.images import decode
from vitmem_data.workspace import Workspace
from vitmem_data.workspace.records import key_of

SIZES = {"small": 360, "large": 1200, "full": 16_384}  # browsers draw nothing larger
LOSSLESS_PIXELS = 4_000_000  # beyond these, PNG takes seconds
CACHED = {"Cache-Control": "private, max-age=3600"}


def located(ws: Workspace, digest: str) -> str:
    """A file that still has this content. A verdict given on another picture would be stored against this one."""
    problem = UnreadableImageError(digest, "it is not in the workspace")
    for file in ws.sources.files_with(digest):
        location = str(file.location)
        if (present := stamp(location)) and (present == file.stamp or _digest(location, present) == digest):
            return location
        problem = UnreadableImageError(file.file, "it has changed" if present else "it is gone")
    raise problem


@lru_cache(maxsize=4096)
def _digest(location: str, stamp: str) -> str | None:
    try:
        return digest_of(location)
    except OSError:
        return None


def _encoded(location: str, size: str) -> tuple[bytes, str]:
    side = SIZES[size]
    image = decode(location, at_least=None if size == "full" else side * 2 // 3)
    image.thumbnail((side, side))
    buffer = io.BytesIO()
    if size == "full" and image.width * image.height <= LOSSLESS_PIXELS:
        image.save(buffer, "PNG", compress_level=1, icc_profile=None)
        return buffer.getvalue(), "image/png"
    image.save(buffer, "JPEG", quality=95 if size == "full" else 90, subsampling=0 if size == "full" else 2)
    return buffer.getvalue(), "image/jpeg"


@lru_cache(maxsize=256)
def _preview(location: str, digest: str, size: str) -> tuple[bytes, str]:
    return _encoded(location, size)


def send_image(ws: Workspace, request: Request) -> Response:
    size, digest = request.path_params["size"], request.path_params["digest"]
    if size not in SIZES:
        return PlainTextResponse(f"The sizes are {', '.join(SIZES)}.", 404)
    try:
        location = located(ws, digest)
        content, kind = _encoded(location, size) if size == "full" else _preview(location, digest, size)
    except UnreadableImageError as error:
        return PlainTextResponse(f"{error.image}: {error.reason}.", 404, {"X-Content-Type-Options": "nosniff"})
    return Response(content, media_type=kind, headers=CACHED)


def send_differences(queue: ReviewQueue, request: Request) -> Response:
    """Null where the two can't be compared."""
    from vitmem_data.finder.differences import differences

    with queue.state() as state:
        pair = state.pairs.get(key_of(request.path_params["a"], request.path_params["b"]))
    if not pair or not (transform := json.loads(pair.transform)):
        return JSONResponse(None)
    try:
        return JSONResponse(differences(located(queue.ws, pair.a), located(queue.ws, pair.b), transform))
    except UnreadableImageError:
        return JSONResponse(None)

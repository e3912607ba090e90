"""The workspace's images, for the browser. They are asked for by digest, so no request can name another file."""

import io
import json
from functools import lru_cache

from starlette.requests import Request
from starlette.responses import Response

from review_app.locating import located
from review_app.queue import ReviewQueue
from review_app.responses import as_json, as_text
from vitmem_data.io.errors import UnreadableImageError
from vitmem_data.io.images import decode
from vitmem_data.workspace import Workspace
from vitmem_data.workspace.records import key_of

SIZES = {"small": 360, "large": 1200, "full": 16_384}  # browsers draw nothing larger
LOSSLESS_PIXELS = 4_000_000  # beyond these, PNG takes seconds
CACHED = {"Cache-Control": "private, max-age=3600"}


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
        return as_text(f"The sizes are {', '.join(SIZES)}.", 404)
    try:
        location = located(digest, ws.sources.files_with(digest))
        content, kind = _encoded(location, size) if size == "full" else _preview(location, digest, size)
    except UnreadableImageError as error:
        return as_text(f"{error.image}: {error.reason}.", 404)
    return Response(content, media_type=kind, headers=CACHED)


def send_differences(queue: ReviewQueue, request: Request) -> Response:
    """Null where the two can't be compared."""
    from vitmem_data.finder.differences import differences

    with queue.state() as state:
        pair = state.pairs.get(key_of(request.path_params["a"], request.path_params["b"]))
    if not pair or not (transform := json.loads(pair.transform)):
        return as_json(None)
    try:
        a, b = (located(digest, queue.ws.sources.files_with(digest)) for digest in (pair.a, pair.b))
        return as_json(differences(a, b, transform))
    except UnreadableImageError:
        return as_json(None)

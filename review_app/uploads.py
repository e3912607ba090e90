"""The Score view's requests. The server holds an upload only while it answers, and the tab keeps the results."""

import asyncio
import base64
import hashlib
import io
import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from review_app.model import Model, Prediction
from review_app.responses import as_json, as_text, outdated_page
from vitmem_data.io import scales
from vitmem_data.io.csv_writer import stream_csv
from vitmem_data.io.errors import UnreadableImageError, VitmemError

LIMITS = {"files": 500, "megabytes": 50}
DETAILS = ("low", "high", "percentile", "trained_on", "unlike_training")
COLUMNS = ("file", "mem", *DETAILS, scales.COLUMN, "sha256", "problem")


class Uploads:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._turns = ThreadPoolExecutor(1)  # those who wait take none of the threads that serve reviewers

    async def answer(self, request: Request) -> Response:
        answers: dict[str, Callable[[bytes], Response]] = {"load": self._load, "score": self._score, "map": self._map}
        task = request.path_params["task"]
        try:
            if (content := await _within_limit(request)) is None:
                return as_text(f"larger than the limit of {LIMITS['megabytes']} MB", 413)
            if task == "table":
                return _table(json.loads(content))
            return await asyncio.wrap_future(self._turns.submit(answers[task], content))
        except UnreadableImageError as error:
            return as_text(error.reason, 422)
        except VitmemError as error:
            return as_text(str(error), 503)
        except (ValueError, LookupError, TypeError, ClientDisconnect):
            return outdated_page()

    def close(self) -> None:
        self._turns.shutdown(wait=False, cancel_futures=True)

    def _load(self, _: bytes) -> Response:
        return as_text(self._model.load())

    def _score(self, image: bytes) -> Response:
        prediction, preview = self._model.score(image)
        digest = hashlib.sha256(image).hexdigest()
        return as_json({"prediction": prediction, "sha256": digest, "preview": _address(preview)})

    def _map(self, image: bytes) -> Response:
        drawn = self._model.map(image)
        return as_json({"picture": _address(drawn.jpeg), "limit": drawn.limit})


def _address(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"


async def _within_limit(request: Request) -> bytes | None:
    most, content = LIMITS["megabytes"] * 10**6, bytearray()
    async for part in request.stream():
        content += part
        if len(content) > most:
            return None
    return bytes(content)


def _table(rows: list[dict[str, Any]]) -> Response:
    """With a byte order mark, or Excel would garble accented names."""
    cells = [row | (_cells(Prediction(**row["prediction"])) if "prediction" in row else {}) for row in rows]
    stream_csv(text := io.StringIO(), COLUMNS, ([row.get(column) for column in COLUMNS] for row in cells))
    return Response(text.getvalue().encode("utf-8-sig", "replace"), media_type="text/csv")


def _cells(prediction: Prediction) -> dict[str, object]:
    rounded = {name: round(value, 7) if isinstance(value, float) else value for name, value in vars(prediction).items()}
    return rounded | {scales.COLUMN: prediction.scale}

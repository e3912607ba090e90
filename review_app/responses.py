"""The kinds of answer that several routes give."""

import json

from starlette.responses import PlainTextResponse, Response

UNSNIFFED = {"X-Content-Type-Options": "nosniff"}


def as_text(message: str, status: int = 200) -> Response:
    """It may hold a file's name, which no browser must take for HTML."""
    return PlainTextResponse(message, status, UNSNIFFED)


def as_json(reply: object) -> Response:
    return Response(json.dumps(reply, default=vars), media_type="application/json")


def outdated_page() -> Response:
    return as_text("This page doesn't fit the running version of the app. Reload it.", 400)

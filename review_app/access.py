"""Who may use the app."""

import ipaddress
import secrets

from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

FORM = """<!doctype html><title>ViTMem review</title><body style="font: 16px system-ui; margin: 4rem">
{complaint}<form><label>Enter the token that <code>vitmem review</code> printed:
<input name="token" type="password" autofocus></label> <button>Open</button></form>"""
WRONG_TOKEN = """<p role="alert" style="color: #c22">That token is wrong.
Each start of <code>vitmem review</code> prints a new one.</p>"""


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


class Gate:
    """Lets in those with the token. Without one, only this machine's own names do, which stops DNS rebinding."""

    def __init__(self, app: ASGIApp, token: str | None, cookie: str) -> None:
        self.app, self.token, self.cookie = app, token, cookie

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None if scope["type"] == "lifespan" else self._refusal(HTTPConnection(scope))
        answer = self.app if refusal is None else WebSocketClose(1008) if scope["type"] == "websocket" else refusal
        await answer(scope, receive, send)

    def _refusal(self, request: HTTPConnection) -> Response | None:
        origin = request.headers.get("origin")
        if origin and origin.partition("://")[2] != request.headers.get("host"):
            return PlainTextResponse("Other sites may not use this app.", 403)
        if self.token is None:
            return None if is_loopback(request.url.hostname) else PlainTextResponse("Open this app at localhost.", 403)
        if self._is_token(request.query_params.get("token", "")):
            entry = RedirectResponse("./", 303)
            entry.set_cookie(self.cookie, self.token, httponly=True)
            return entry
        if self._is_token(request.cookies.get(self.cookie, "")):
            return None
        has_tried = "token" in request.query_params or self.cookie in request.cookies
        return HTMLResponse(FORM.format(complaint=WRONG_TOKEN if has_tried else ""), 401)

    def _is_token(self, offered: str) -> bool:
        return secrets.compare_digest(offered.strip().encode(), str(self.token).encode())

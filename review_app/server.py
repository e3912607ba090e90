"""Serving the Streamlit pages and the workspace's images."""

import getpass
import logging
import secrets
import socket
import threading
import time
import webbrowser
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, nullcontext, suppress
from functools import partial

import streamlit as st
import uvicorn
from starlette.routing import Route
from streamlit.runtime import Runtime
from streamlit.web.bootstrap import load_config_options

from review_app.access import Gate, is_loopback
from review_app.board_api import answer, send_script, send_similar
from review_app.downloads import send_built, send_verdicts
from review_app.images import send_differences, send_image
from review_app.model import Model
from review_app.pages import review_pages, score_page, show
from review_app.queue import ReviewQueue
from review_app.uploads import Uploads
from vitmem_data.io.errors import VitmemError
from vitmem_data.io.files import StrPath
from vitmem_data.workspace import open_workspace

HEAD_START = 1.5  # seconds for a browser that is opening, before we read what only Images needs
OPTIONS = {
    "browser_gatherUsageStats": False,
    "server_headless": True,
    "server_fileWatcherType": "none",
    "server_maxUploadSize": 500,
    "client_toolbarMode": "minimal",
    "runner_fastReruns": False,  # a run that is building or importing is never abandoned
    "runner_postScriptGC": False,  # a full collection walks every pair after every change of page
    "theme_light_primaryColor": "#2266b0",
    "theme_dark_primaryColor": "#4d94e0",
}


def _review_routes(queue: ReviewQueue) -> list[Route]:
    return [
        Route("/board", partial(answer, queue), methods=["POST"]),
        Route("/similar/{digest}", partial(send_similar, queue)),
        Route("/images/{size}/{digest}", partial(send_image, queue.ws)),
        Route("/differences/{a}/{b}", partial(send_differences, queue)),
        Route("/downloads/verdicts.csv", partial(send_verdicts, queue.ws)),
        Route("/downloads/{kind}/{name:path}", partial(send_built, queue.ws)),
    ]


def _load(queue: ReviewQueue) -> None:
    with suppress(VitmemError), queue.state():  # the first page shows any error
        pass
    time.sleep(HEAD_START)
    queue.gallery.read_ahead()


def _listen(host: str, port: int | None) -> socket.socket:
    """The port that was asked for, or else the first free one from Streamlit's usual."""
    for candidate in range(8501, 8601) if port is None else [port]:
        try:
            return socket.create_server((host, candidate), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        except (OSError, OverflowError) as error:
            cause = error
    raise VitmemError(f"Can't listen on {host}, port {candidate}: {cause}. Choose another --port or --host.")


def serve(
    workspace: StrPath | None, model: Model, host: str, port: int | None, reviewer: str | None, browser: bool
) -> None:
    """Until interrupted. Without a workspace, there is only the Score view."""
    queue = None if workspace is None else ReviewQueue(open_workspace(workspace), model=model)
    uploads = Uploads(model)
    listener = _listen(host, port)
    port = listener.getsockname()[1]
    token = None if is_loopback(host) else secrets.token_urlsafe(18)
    # People who come over the network give their own names.
    pages = review_pages(queue, reviewer or ("" if token else getpass.getuser())) if queue else {}
    pages["Score"] = partial(score_page, model)
    routes = [Route("/browser/{name}", send_script), Route("/model/{task}", uploads.answer, methods=["POST"])]

    def page() -> None:
        show(pages)

    Runtime._instance = None  # Streamlit allows one in a process, even after that has stopped
    load_config_options(OPTIONS | {"server_port": port, "server_address": host})
    app = st.App(page, routes=routes + (_review_routes(queue) if queue else []))
    name = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    url = f"http://{name}:{port}/" + (f"?token={token}" if token else "")
    if queue:
        print(f"Review at {url}\nStop with Ctrl+C. Every verdict is saved as it is given.", flush=True)
        threading.Thread(target=_load, args=[queue], daemon=True).start()  # loads while the browser does
    else:
        print(f"Score images at {url}\nStop with Ctrl+C. To review a corpus too, name it with -w.", flush=True)
    if browser:
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
    config = uvicorn.Config(Gate(app, token, f"vitmem-{port}"), log_level="warning", timeout_graceful_shutdown=2)
    with closing(uploads), closing(queue) if queue else nullcontext():
        _serve(uvicorn.Server(config), listener)


def _serve(server: uvicorn.Server, listener: socket.socket) -> None:
    """In a thread of its own, because a notebook's already runs an event loop."""
    with listener, ThreadPoolExecutor(1) as thread, suppress(KeyboardInterrupt):
        serving = thread.submit(server.run, [listener])
        try:
            while not wait([serving], 0.2).done:  # on Windows, Ctrl+C doesn't end a wait without a limit
                pass
            serving.result()
        finally:
            logging.getLogger("uvicorn.error").setLevel(logging.CRITICAL)  # a request that is cut short is no error
            server.should_exit = True

"""Starting the app, and who gets in."""

import shutil
import signal
import subprocess
import sys

import pandas as pd
import pytest
from browsing import notice, press, shown
from playwright.sync_api import expect
from starlette.responses import PlainTextResponse
from starlette.testclient import TestClient
from starlette.websockets import WebSocketClose, WebSocketDisconnect

from review_app.access import Gate
from vitmem_data.workspace import Workspace


def test_a_notebook_reviews_stops_and_reviews_again(browser, lab):
    """A notebook runs its cells inside an event loop, and its stop button sends SIGINT."""
    cells = f"""
import asyncio, signal, vitmem
async def cell():
    signal.signal(signal.SIGINT, signal.default_int_handler)
    vitmem.review({str(lab.ws.folder)!r}, port=0)
for _ in range(2):
    asyncio.run(cell())
"""
    with subprocess.Popen([sys.executable, "-c", cells], stdout=subprocess.PIPE, text=True) as kernel:
        try:
            for url in (line.split()[-1] for line in kernel.stdout if line.startswith("Review at")):
                with browser.new_page() as page:
                    page.goto(url)
                    press(page, "f")
                kernel.send_signal(signal.SIGINT)
            assert kernel.wait() == 0
        finally:
            kernel.kill()
    assert pd.read_csv(lab.ws.folder / "pairs.csv").status.tolist().count("different") == 2


def test_an_empty_workspace_says_what_to_do_and_serves_no_other_files(lab):
    shutil.rmtree(lab.ws.folder)
    Workspace(lab.ws.folder, create=True)
    page = lab.visit()
    expect(page.get_by_text("vitmem ingest folder")).to_be_visible()
    for path in ("images/large/..%2Fworkspace.sqlite", f"images/full/{'0' * 64}", "browser/..%2Fserver.py"):
        assert not page.request.get(page.url + path).body().startswith((b"SQLite", b"\xff\xd8", b'"""'))


def test_with_a_token_a_wrong_one_is_named_and_each_browser_is_a_reviewer(lab):
    lab.start("--host", "127.1")  # this machine alone, under a name that the app doesn't take for loopback
    guest = lab.visit()
    expect(guest.get_by_role("alert")).to_have_count(0)
    guest.get_by_label("token").fill("wrong")
    guest.keyboard.press("Enter")
    expect(guest.get_by_role("alert")).to_contain_text("That token is wrong")
    guest.get_by_label("token").fill(lab.query.removeprefix("token="))
    guest.keyboard.press("Enter")
    press(guest, "d")
    press(lab.visit(f"?{lab.query}"), "d")
    assert len({entry.reviewer_id for entry in lab.ws.verdicts.log()}) == 2

    pair = shown(guest)
    lab.stop()
    lab.start("--host", "127.1")
    guest.keyboard.press("f")
    expect(notice(guest)).to_contain_text("The app has a new token")
    lab.visit(f"?{lab.query}", beside=guest)
    assert shown(guest) != pair and lab.said[2:] == [(pair, "different")]


def test_the_gate_wants_the_token_or_this_machines_name():
    async def inside(scope, receive, send):
        await (PlainTextResponse("inside") if scope["type"] == "http" else WebSocketClose(1000))(scope, receive, send)

    guarded = TestClient(Gate(inside, "secret", "cookie"))
    assert [guarded.get(path).status_code for path in ("/", "/images/large/a", "/?token=wröng")] == [401] * 3
    with pytest.raises(WebSocketDisconnect) as refused, guarded.websocket_connect("/_stcore/stream"):
        pass
    assert refused.value.code == 1008
    assert guarded.get("/?token=secret").text == guarded.get("/").text == "inside"
    local = TestClient(Gate(inside, None, "cookie"), "http://localhost")
    assert [
        local.get("/", headers=headers).status_code
        for headers in ({}, {"host": "other.test"}, {"origin": "http://other.test"})
    ] == [200, 403, 403]

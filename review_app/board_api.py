"""The board's requests. They bypass Streamlit, whose reruns are too slow for a key and drop what they interrupt."""

from pathlib import Path
from typing import Any

from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from review_app.actions import Action, Excluding, Judging, Mark, Pairing, Restoring, Skipping, TakingOut, Undoing
from review_app.gallery.listing import Browsing
from review_app.groups import ShownGroup
from review_app.queue import ReviewQueue
from review_app.responses import as_json, as_text, outdated_page
from review_app.screens import Place
from review_app.state import Filters
from vitmem_data.io.errors import VitmemError
from vitmem_data.workspace.records import Reviewer, key_of

ACTIONS: dict[str, type[Action]] = {
    "judge": Judging,
    "take_out": TakingOut,
    "pair": Pairing,
    "exclude": Excluding,
    "restore": Restoring,
    "skip": Skipping,
    "undo": Undoing,
}
SCRIPTS = {path.name: path.read_bytes() for path in Path(__file__).with_name("browser").glob("*.js")}


def send_script(request: Request) -> Response:
    if script := SCRIPTS.get(request.path_params["name"]):
        return Response(script, media_type="text/javascript", headers={"Cache-Control": "no-cache"})
    return as_text("There is no such script.", 404)


def send_similar(queue: ReviewQueue, request: Request) -> Response:
    try:
        return as_json(queue.gallery.similar(request.path_params["digest"]))
    except VitmemError as error:
        return as_text(str(error), 503)


async def answer(queue: ReviewQueue, request: Request) -> Response:
    """To a look, an action, or a tab's word that it is still there."""
    try:
        sent = await request.json()
        place, action = _place(sent["place"]), _action(sent["action"]) if sent.get("action") else None
    except (ValueError, LookupError, TypeError):
        return outdated_page()
    try:
        if action:
            reply: object = await run_in_threadpool(queue.act, place, action)
        else:
            reply = await run_in_threadpool(queue.hold if sent.get("holding") else queue.look, place)
    except VitmemError as error:
        return as_text(str(error), 503)
    response = as_json(reply)
    if not action:  # so any open tab keeps Images ready, also after a `dedup` or a build
        response.background = BackgroundTask(queue.gallery.read_ahead)
    return response


def _place(sent: dict[str, Any]) -> Place:
    reviewer, filters = Reviewer(**sent["reviewer"]), sent["filters"]
    if not (reviewer.name and reviewer.id):
        raise ValueError("nobody")
    records: dict[str, Any] = {
        "reviewer": reviewer,
        "filters": Filters(filters["status"], tuple(filters["sources"]), tuple(filters["scores"])),
        "opened": [key_of(*key) for key in sent["opened"]],
        "showing": [key_of(*key) for key in sent["showing"]],
        "groups": [ShownGroup(**group) for group in sent["groups"]],
        "browsing": Browsing(**sent.get("browsing", {})),
    }
    return Place(**sent | records)


def _action(sent: dict[str, Any]) -> Action:
    kind = ACTIONS[sent.pop("kind")]
    if "marks" in sent:
        sent["marks"] = [Mark(**mark | {"key": key_of(*mark["key"])}) for mark in sent["marks"]]
    return kind(**sent)

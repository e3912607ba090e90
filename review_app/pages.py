"""The Streamlit pages. Whatever a user named reaches them as text or escaped, never as Markdown."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import streamlit as st

from review_app.files_page import files_page
from review_app.model import Model
from review_app.queue import ReviewQueue
from review_app.state import STATUSES
from review_app.uploads import LIMITS
from vitmem_data.io.errors import VitmemError, command_line, explained
from vitmem_data.io.files import IMAGE_SUFFIXES

FOLDER = Path(__file__).parent
STYLE = "".join((FOLDER / name).read_text(encoding="utf-8") for name in ("board.css", "images.css"))
MOUNT = (FOLDER / "mount.js").read_text(encoding="utf-8")
BOARDS = ("Pairs", "Grid", "Groups", "Disputes", "Images")
LAYOUT = """<style>
[data-testid=stMainBlockContainer] { padding: 3.75rem 1rem 0 }
[data-testid=stMainBlockContainer] > [data-testid=stVerticalBlock]:not(:has(.st-key-board, .st-key-score)) {
  padding-bottom: 2rem
}
.downloads { display: flex; flex-wrap: wrap; gap: 0.5rem }
.downloads a { padding: 0.35rem 0.75rem; border: 1px solid #8886; border-radius: 8px }
.downloads a:any-link { color: inherit; text-decoration: none }
.overlap { font-size: 0.9rem; border-collapse: collapse; overflow-wrap: anywhere }
.overlap :is(td, th) { padding: 0.2rem 2rem 0.2rem 0; border-bottom: 1px solid #8884; text-align: left }
.overlap :is(td, th):last-child { padding-right: 0; text-align: right; white-space: nowrap }
</style>"""

Pages = dict[str, Callable[[], None]]  # by title


def review_pages(queue: ReviewQueue, default_reviewer: str) -> Pages:
    pages: Pages = {title: partial(_board, title, default_reviewer) for title in BOARDS}
    pages["Files"] = partial(files_page, queue)
    return {title: partial(_with_images, queue, page) for title, page in pages.items()}


def score_page(model: Model) -> None:
    view = st.components.v2.component("score", css=STYLE, js=MOUNT)
    view(key="score", data={"script": "score.js", "model": model.name, "limits": LIMITS, "suffixes": IMAGE_SUFFIXES})


def show(pages: Pages) -> None:
    st.set_page_config("ViTMem review", layout="wide")
    st.html(LAYOUT)
    listed = {
        title: st.Page(partial(_explaining, page), title=title, url_path=title.lower()) for title, page in pages.items()
    }
    current = st.navigation(list(listed.values()), position="top")
    if wanted := st.session_state.pop("wanted page", None):
        st.switch_page(listed[wanted])
    current.run()


def _explaining(page: Callable[[], None]) -> None:
    try:
        page()
    except (VitmemError, OSError) as error:
        st.error("That didn't work.")
        st.text(explained(error))


def _with_images(queue: ReviewQueue, page: Callable[[], None]) -> None:
    if queue.ws.pairs.search_name() or queue.ws.builds.built_edition():
        page()
    else:
        workspace = command_line(queue.ws.folder)
        st.info("There is nothing to review yet. Add images and look for duplicates, then reload this page.")
        st.code(f"vitmem ingest folder PHOTOS -w {workspace}\nvitmem dedup -w {workspace}", "bash")


def _board(title: str, default_reviewer: str) -> None:
    """It draws pairs and takes the keys by itself, and comes back to Streamlit only to change the page."""

    def change_page() -> None:
        st.session_state["wanted page"] = st.session_state.board.page

    board = st.components.v2.component("board", css=STYLE, js=MOUNT)
    data = {"script": "board.js", "page": title, "reviewer": default_reviewer, "statuses": STATUSES}
    board(key="board", data=data, on_page_change=change_page)

"""The review app in Chromium on a synthetic workspace: from key press to next pair, and each view's first page."""

import tempfile
from contextlib import ExitStack
from functools import partial
from itertools import islice
from pathlib import Path

from browser import app, chromium, latencies, new_page, open_pairs, seconds, verdict_keys, wait_for
from playwright.sync_api import Page
from synthetic import as_if_built, synthetic_workspace
from timing import parser, photos_in, show

from vitmem_data.verdicts.decisions import Decisions
from vitmem_data.verdicts.log import record

VIEWS = {
    "Grid": ".grid-view[data-ready]",
    "Groups": ".groups-view[data-ready]",
    "Disputes": "text=No reviewers",
    "Files": "text=Copies so far",
    "Images": ".images-view[data-ready] .image-tile",
}


def time_view(page: Page, view: str, when: str = "") -> None:
    with seconds(f"to {view}{when}"):
        page.get_by_role("link", name=view).click()
        wait_for(page, VIEWS[view])


def time_similar(page: Page, when: str = "") -> None:
    with seconds(f"to the first image's most similar{when}"):
        page.locator(".image-tile").first.click()
        wait_for(page, ".similar .image-tile")


def time_images(page: Page, pause: float) -> None:
    """Each step counts until all of its images are on screen."""
    forward = partial(page.keyboard.press, "ArrowRight")
    pages = min(int(page.get_by_label("Page", exact=True).get_attribute("max")) - 1, 20)
    show("milliseconds to the next page of images", latencies(page, [forward] * pages, 2 * pause))
    choices = [("Sort by", "Lowest score"), ("Source", "lamem"), ("Split", "train"), ("Sort by", "Category")]
    choosing = [partial(page.get_by_label(field, exact=True).select_option, label=label) for field, label in choices]
    show("milliseconds to sort or filter them", latencies(page, choosing, 2 * pause))
    time_similar(page)
    show("milliseconds to open the next image", latencies(page, [forward] * 10, 2 * pause))


arguments = parser(__doc__)
arguments.add_argument("--images", type=int, default=75_000)
arguments.add_argument("--pairs", type=int, default=20_000)
arguments.add_argument("--presses", type=int, default=100)
arguments.add_argument("--pause", type=float, default=0.5, help="seconds that the reviewer looks at a pair")
options = arguments.parse_args()

with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
    ws = synthetic_workspace(Path(scratch), photos_in(options.photos), options.images, options.pairs)
    as_if_built(ws)
    earlier = Decisions.of(ws).open[: options.pairs // 10]
    record(ws, [(a, b, "different") for a, b in earlier], "synthetic")
    with new_page(browser) as page, ExitStack() as running:
        with seconds("until the command prints its address"):
            url = running.enter_context(app("-w", ws.folder))
        with seconds("from then to the first pair"):
            open_pairs(page, url)
        presses = islice(verdict_keys(page), options.presses)
        show("milliseconds from key to next pair", latencies(page, presses, options.pause))
        for view in VIEWS:
            time_view(page, view)
        time_images(page, options.pause)
    # The app reads the corpus ahead, and someone who hurries arrives before it has finished.
    with new_page(browser) as page, app("-w", ws.folder) as url:
        open_pairs(page, url)
        time_view(page, "Images", ", straight after a start")
        time_similar(page, ", straight after that")

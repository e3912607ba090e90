"""The review app in Chromium on a synthetic workspace: from key press to next pair, and each view's first page."""

import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from playwright.sync_api import Page, sync_playwright
from synthetic import as_if_built, synthetic_workspace
from timing import VITMEM, parser, photos_in, show

from vitmem_data.verdicts.decisions import Decisions
from vitmem_data.verdicts.log import record

# From the key event until the frame after the next pair's images have loaded.
STOPWATCH = """board => {
  window.latencies = [];
  let pressed;
  board.addEventListener("input", event => { pressed = event.timeStamp; }, true);
  document.addEventListener("keydown", event => { pressed = event.timeStamp; }, true);
  new MutationObserver(() => pressed && board.hasAttribute("data-ready") && requestAnimationFrame(() => {
    window.latencies.push(performance.now() - pressed);
    pressed = 0;
  })).observe(board, { attributeFilter: ["data-ready"] });
}"""


def latencies(page: Page, actions: list[Callable[[], None]], pause: float) -> dict[str, int]:
    page.evaluate("latencies.length = 0")
    for done, action in enumerate(actions):
        time.sleep(pause)
        action()
        page.wait_for_function(f"latencies.length > {done}", polling=50)
    cuts = statistics.quantiles(page.evaluate("latencies"), n=20, method="inclusive")
    return {"median": round(cuts[9]), "95th percentile": round(cuts[18])}


def time_images(page: Page, pause: float) -> None:
    """Each step counts until all of its images are on screen."""
    forward = partial(page.keyboard.press, "ArrowRight")
    pages = min(int(page.get_by_label("Page", exact=True).get_attribute("max")) - 1, 20)
    show("milliseconds to the next page of images", latencies(page, [forward] * pages, 2 * pause))
    choices = [("Sort by", "Lowest score"), ("Source", "lamem"), ("Split", "train"), ("Sort by", "Category")]
    choosing = [partial(page.get_by_label(field, exact=True).select_option, label=label) for field, label in choices]
    show("milliseconds to sort or filter them", latencies(page, choosing, 2 * pause))
    start = time.perf_counter()
    page.locator(".image-tile").first.click()
    page.wait_for_selector(".similar .image-tile")
    show("seconds to the first image's most similar", round(time.perf_counter() - start, 2))
    show("milliseconds to open the next image", latencies(page, [forward] * 10, 2 * pause))


arguments = parser(__doc__)
arguments.add_argument("--images", type=int, default=75_000)
arguments.add_argument("--pairs", type=int, default=20_000)
arguments.add_argument("--presses", type=int, default=100)
arguments.add_argument("--pause", type=float, default=0.5, help="seconds that the reviewer looks at a pair")
options = arguments.parse_args()

with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
    ws = synthetic_workspace(Path(scratch), photos_in(options.photos), options.images, options.pairs)
    as_if_built(ws)
    earlier = Decisions.of(ws).open[: options.pairs // 10]
    record(ws, [(a, b, "different") for a, b in earlier], "synthetic")
    page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(
        viewport={"width": 1440, "height": 800}
    )
    page.set_default_timeout(120_000)
    start = time.perf_counter()
    with subprocess.Popen([*VITMEM, "review", "-w", ws.folder], stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().split()[-1]
            show("seconds until the command prints its address", round(time.perf_counter() - start, 2))
            start = time.perf_counter()
            page.goto(url)
            page.wait_for_selector(".board[data-ready]")
            show("seconds from then to the first pair", round(time.perf_counter() - start, 2))
            page.locator(".board").evaluate(STOPWATCH)
            presses = [partial(page.keyboard.press, "dsf"[press % 3]) for press in range(options.presses)]
            show("milliseconds from key to next pair", latencies(page, presses, options.pause))
            views = {
                "Grid": ".grid-view[data-ready]",
                "Groups": ".groups-view[data-ready]",
                "Disputes": "text=No reviewers",
                "Files": "text=Copies so far",
                "Images": ".images-view[data-ready] .image-tile",
            }
            for view, drawn in views.items():
                start = time.perf_counter()
                page.get_by_role("link", name=view).click()
                page.wait_for_selector(drawn)
                show(f"seconds to {view}", round(time.perf_counter() - start, 2))
            time_images(page, options.pause)
        finally:
            server.terminate()

"""What the app's benchmarks share: the running app, Chromium, and a stopwatch in the page."""

import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import cycle

from playwright.sync_api import Browser, Page, sync_playwright
from timing import VITMEM, show

PATIENCE = 300  # seconds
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


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@contextmanager
def app(*options: object) -> Iterator[str]:
    """Gives its address."""
    with subprocess.Popen([*VITMEM, "review", *map(str, options)], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()


@contextmanager
def seconds(name: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    show(f"seconds {name}", round(time.perf_counter() - start, 2))


def new_page(browser: Browser) -> Page:
    page = browser.new_page(viewport={"width": 1440, "height": 800})
    page.set_default_timeout(PATIENCE * 1000)
    return page


def wait_for(page: Page, selector: str) -> None:
    """Playwright's own waiting soon looks only twice a second."""
    deadline = time.perf_counter() + PATIENCE
    while not page.locator(selector).count():
        if time.perf_counter() > deadline:
            raise SystemExit(f"{selector} did not appear.")
        time.sleep(0.04)


def open_pairs(page: Page, url: str) -> None:
    page.goto(url)
    wait_for(page, ".board[data-ready]")
    page.locator(".board").evaluate(STOPWATCH)


def verdict_keys(page: Page) -> Iterator[Callable[[], None]]:
    return cycle(partial(page.keyboard.press, key) for key in "dsf")


def latencies(page: Page, actions: Iterable[Callable[[], None]], pause: float) -> dict[str, int]:
    page.evaluate("latencies.length = 0")
    for done, action in enumerate(actions):
        time.sleep(pause)
        action()
        page.wait_for_function(f"latencies.length > {done}", polling=50)
    cuts = statistics.quantiles(page.evaluate("latencies"), n=20, method="inclusive")
    return {"median": round(cuts[9]), "95th percentile": round(cuts[18])}

"""The review app in Chromium on a synthetic workspace: from key press to next pair, and each view's first page."""

import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright
from synthetic import synthetic_workspace
from timing import VITMEM, parser, photos_in, show

from vitmem_data.verdicts.decisions import Decisions
from vitmem_data.verdicts.log import record

# From the key event until the frame after the next pair's images have loaded.
STOPWATCH = """board => {
  window.latencies = [];
  let pressed;
  document.addEventListener("keydown", event => { pressed = event.timeStamp; }, true);
  new MutationObserver(() => board.hasAttribute("data-ready") && requestAnimationFrame(() =>
    window.latencies.push(performance.now() - pressed))).observe(board, { attributeFilter: ["data-ready"] });
}"""

arguments = parser(__doc__)
arguments.add_argument("--images", type=int, default=75_000)
arguments.add_argument("--pairs", type=int, default=20_000)
arguments.add_argument("--presses", type=int, default=120)
arguments.add_argument("--pause", type=float, default=0.5, help="seconds that the reviewer looks at a pair")
options = arguments.parse_args()

with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
    ws = synthetic_workspace(Path(scratch), photos_in(options.photos), options.images, options.pairs)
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
            for press in range(options.presses):
                time.sleep(options.pause)
                page.keyboard.press("dsf"[press % 3])
                page.wait_for_function(f"latencies.length > {press}", polling=50)
            cuts = statistics.quantiles(page.evaluate("latencies"), n=20)
            show("milliseconds from key to next pair", {"median": round(cuts[9]), "95th percentile": round(cuts[18])})
            views = {
                "Grid": ".grid-view[data-ready]",
                "Groups": ".groups-view[data-ready]",
                "Disputes": "text=No reviewers",
                "Files": "text=Copies so far",
            }
            for view, drawn in views.items():
                start = time.perf_counter()
                page.get_by_role("link", name=view).click()
                page.wait_for_selector(drawn)
                show(f"seconds to {view}", round(time.perf_counter() - start, 2))
        finally:
            server.terminate()

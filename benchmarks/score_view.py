"""The Score view in Chromium: one photo, a large drop, and a reviewer who judges pairs meanwhile."""

import tempfile
from itertools import takewhile
from pathlib import Path

from browser import app, chromium, latencies, new_page, open_pairs, seconds, verdict_keys, wait_for
from playwright.sync_api import Page
from synthetic import synthetic_workspace
from timing import parser, photos_in, show

MAP = "img[alt^='Map of']"


def drop(page: Page, files: list[Path]) -> None:
    if (clear := page.get_by_role("button", name="Clear")).is_enabled():
        clear.click()
    page.get_by_label("Choose images").set_input_files(files)


def time_drop(page: Page, files: list[Path], name: str) -> None:
    with seconds(f"from dropping {name} to the first map"):
        with seconds(f"from dropping {name} to the last score"):
            drop(page, files)
            wait_for(page, f".total:has-text('{len(files)} of {len(files)} image')")
        wait_for(page, MAP)


arguments = parser(__doc__)
arguments.add_argument("--model", type=Path, required=True, help="a run folder or a .pth file")
arguments.add_argument("--drop", type=int, default=100, help="up to 200 photos, of which one in ten has 20 megapixels")
arguments.add_argument("--images", type=int, default=75_000)
arguments.add_argument("--pairs", type=int, default=20_000)
options = arguments.parse_args()

with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
    ws = synthetic_workspace(Path(scratch), photos_in(options.photos), options.images, options.pairs)
    photos = sorted(Path(scratch).glob("*.jpg"), key=lambda path: int(path.stem))[: options.drop]  # its rows' files
    with app("-w", ws.folder, "--model", options.model) as url:
        guest, reviewer = new_page(browser), new_page(browser)
        open_pairs(reviewer, url)
        with seconds("from opening the page until the model is loaded"):
            guest.goto(f"{url}score")
            wait_for(guest, "text=It predicts")
        time_drop(guest, photos[1:2], "one photo")
        time_drop(guest, photos[:1], "one photo of 20 megapixels")
        time_drop(guest, photos, f"{len(photos)} photos")

        drop(guest, photos)
        presses = takewhile(lambda _: not guest.locator(MAP).count(), verdict_keys(reviewer))
        show("milliseconds from key to next pair, until that drop's first map", latencies(reviewer, presses, 0.5))

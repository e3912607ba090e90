"""The review app in real Chromium, served by the real command. The fixture `lab` in conftest.py starts it."""

import subprocess
from urllib.parse import urlsplit

import pytest
from conftest import COMMAND, draw, scored, write_scores
from PIL import Image, ImageOps
from playwright.sync_api import expect

import vitmem
from vitmem.example import drawing
from vitmem_data.verdicts.decisions import Decisions
from vitmem_data.workspace import Workspace

NASTY = "<img src=x onerror=alert(1)> **bold** :red[x]"
PATCH = (700, 1500, 980, 1780)  # 2% of the portrait
VIEWS = {"Pairs": "pair", "Grid": "grid", "Groups": "groups", "Disputes": "pair", "Images": "images"}

expect.set_options(timeout=30_000)


def using(collection):
    return pytest.mark.parametrize("lab", [collection], indirect=True)


def recoloured(folder, seeds):
    """Each gives a pair that the finder doubts, with a larger A."""
    for seed in seeds:
        red, green, blue = drawing(seed).point(lambda level: level // 2).split()
        warm = Image.merge("RGB", (red.point(lambda level: level + 100), green, blue))
        warm.save(folder / f"{seed} {NASTY}.jpg")
        Image.merge("RGB", warm.split()[::-1]).resize((280, 210)).save(folder / f"{seed}b.jpg")


def searched(folder, collection):
    (photos := folder / "photos").mkdir()
    if collection == "few":  # five to review, and one accepted
        recoloured(photos, range(5))
        drawing(9).save(photos / "9.jpg")
        drawing(9).convert("L").save(photos / "9b.jpg")
    elif collection == "many":  # two pages of the grid, and a group of 30
        recoloured(photos, range(26))
        for number in range(30):
            drawing(50).resize((320 - 4 * number, 240 - 3 * number)).save(photos / f"copy {number}.jpg")
    elif collection == "portrait":
        portrait = drawing(3, (400, 600)).resize((1600, 2400))
        portrait.save(photos / "portrait.jpg")
        portrait.paste(drawing(4, (280, 280)), PATCH)
        ImageOps.mirror(portrait).resize((1000, 1500)).save(photos / "retouched.jpg")
    elif collection == "corpus":
        return built_corpus(folder, photos)
    scored(photos, folder / "ws", name=NASTY)
    vitmem.dedup(folder / "ws")
    return folder


def built_corpus(folder, photos):
    """Two sources, with synthetic scores. 0.jpg has a copy, one image is blank, and one row has no file."""
    draw(photos, range(40))
    drawing(0).resize((240, 180)).save(photos / "0 small.jpg")
    Image.new("RGB", (200, 200), "grey").save(photos / "blank.png")
    rows = [f"{seed}.jpg,{(90 - seed) / 100},{'odd' if seed % 2 else 'even'},{90 - seed},100" for seed in range(40)]
    rows += ["0 small.jpg,0.3,even,,", "blank.png,0.2,,,", "lost.jpg,0.1,,,"]
    (table := folder / "scores.csv").write_text("\n".join(["file,mem,category,hits,responses", *rows]))
    vitmem.ingest("folder", photos, folder / "ws", scores=table, name="drawings")
    (more := folder / "more").mkdir()
    drawing(77).resize((200, 150)).save(more / f"{NASTY}.jpg")
    vitmem.ingest(
        "folder", more, folder / "ws", scores=write_scores(folder / "more.csv", {f"{NASTY}.jpg": 0.4}), name=NASTY
    )
    vitmem.build(folder / "ws")
    return folder


class Lab:
    def __init__(self, browser, folder):
        self.browser, self.folder, self.ws = browser, folder, Workspace(folder / "ws")
        self.server, self.contexts, self.script_errors, self.port = None, [], [], 0

    def start(self, *words, has_workspace=True, env=None):
        """On the port that it had before."""
        workspace = ["-w", self.ws.folder] if has_workspace else []
        words = ["review", *workspace, "--port", str(self.port), "--reviewer", "first", *words]
        self.server = subprocess.Popen([*COMMAND, *words], stdout=subprocess.PIPE, text=True, env=env)
        address = urlsplit(self.server.stdout.readline().split()[-1])
        self.port, self.query = address.port, address.query

    def stop(self):
        self.server.kill()
        self.server.communicate()

    def visit(self, path="", beside=None, width=1366):
        """In a new browser, or in a new tab `beside` a page."""
        if not self.server:
            self.start()
        if not beside:
            self.contexts.append(self.browser.new_context(viewport={"width": width, "height": 650}))
        page = (beside.context if beside else self.contexts[-1]).new_page()
        page.on("pageerror", lambda error: self.script_errors.append(error))
        page.goto(f"http://127.0.0.1:{self.port}/{path}")
        return page

    def close(self):
        for context in self.contexts:
            context.close()
        if self.server:
            self.stop()

    @property
    def decisions(self):
        return Decisions.of(self.ws)

    @property
    def said(self):
        return [(entry.key, entry.verdict) for entry in self.ws.verdicts.log()]


def ready(page):
    page.wait_for_selector(".board[data-ready]")


def on_screen(page, selector=".tile"):
    ready(page)
    pairs = page.locator(selector).evaluate_all("nodes => nodes.map(node => node.dataset.pair)")
    return [tuple(sorted(pair.split())) for pair in pairs]


def shown(page):
    return next(iter(on_screen(page, ".pair")), None)


def press(page, key):
    """Gives the pair that was on screen."""
    pair = shown(page)
    page.keyboard.press(key)
    ready(page)
    return pair


def click(within, name):
    page = getattr(within, "page", within)
    ready(page)
    (button := within.get_by_role("button", name=name)).scroll_into_view_if_needed()
    # Groups load their images as they come into view, and ignore a verdict until then.
    lazy = "[...node.closest('.tile, figure')?.querySelectorAll('img[loading=lazy]') ?? []]"
    button.evaluate(f"node => Promise.allSettled({lazy}.map(image => image.decode()))")
    button.click()
    ready(page)


def go(page, title):
    page.get_by_role("link", name=title).click()
    page.wait_for_url(lambda url: urlsplit(url).path == f"/{title.lower()}".replace("/pairs", "/"))
    if title in VIEWS:
        page.wait_for_selector(f".{VIEWS[title]}-view[data-ready]")


def choose_status(page, label):
    ready(page)
    page.get_by_label("Status").select_option(label=label)
    ready(page)


def rename(page, name):
    ready(page)
    page.get_by_label("Reviewer").fill(name)
    page.keyboard.press("Enter")
    ready(page)


def notice(page):
    return page.locator(".notice")


def marks(page):
    """The verdict with which each tile is marked."""
    ready(page)
    return page.locator(".tile").evaluate_all("tiles => tiles.map(tile => tile.classList[1] ?? null)")

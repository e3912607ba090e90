"""Telling two images apart on a laptop."""

from itertools import combinations

import pytest
from browsing import PATCH, go, press, ready, using
from playwright.sync_api import expect

PATCH_MIDDLE = (PATCH[0] + PATCH[2]) / 2 / 1600, (PATCH[1] + PATCH[3]) / 2 / 2400


def layer(page, side, letter):
    return page.locator(".pane").nth(side).locator(f"[data-layer={letter}]")


def spot(page, side, letter, x, y):
    """Where a point of an image's unit square is drawn, from the corner of its pane."""
    return layer(page, side, letter).evaluate(
        """(image, [x, y]) => {
          const matrix = new DOMMatrix(image.style.transform);
          const point = matrix.transformPoint({ x: x * image.width, y: y * image.height });
          return [point.x, point.y];
        }""",
        [x, y],
    )


def are_in_step(page):
    """B is a mirrored copy, so only the patch's height and its distance from the middle agree."""
    x, y = PATCH_MIDDLE
    in_a, in_b = spot(page, 0, "A", x, y), spot(page, 1, "B", 1 - x, y)
    width = page.locator(".pane").first.bounding_box()["width"]
    return [width - in_b[0], in_b[1]] == pytest.approx(in_a, abs=6)


@using("portrait")
def test_a_small_change_is_marked_enlarged_and_flipped(lab):
    page = lab.visit()
    expect(page.get_by_text("1 difference marked")).to_be_visible()
    ready(page)
    whole, pane = layer(page, 0, "A").bounding_box(), page.locator(".pane").first.bounding_box()
    assert whole["height"] > 400
    mark = page.locator(".differs").first.bounding_box()
    x, y = whole["x"] + PATCH_MIDDLE[0] * whole["width"], whole["y"] + PATCH_MIDDLE[1] * whole["height"]
    assert (mark["x"] + mark["width"] / 2, mark["y"] + mark["height"] / 2) == pytest.approx((x, y), abs=15)
    assert mark["width"] < whole["width"] / 3

    page.mouse.move(x, y)
    for _ in range(2):
        page.mouse.wheel(0, -200)
    expect(layer(page, 0, "A")).to_have_js_property("naturalWidth", 1600)
    expect(layer(page, 1, "B")).to_have_js_property("naturalWidth", 1000)
    assert layer(page, 0, "A").bounding_box()["height"] > 1.9 * whole["height"]
    assert spot(page, 0, "A", *PATCH_MIDDLE) == pytest.approx([x - pane["x"], y - pane["y"]], abs=4)
    assert are_in_step(page)
    page.mouse.down()
    page.mouse.move(x + 90, y - 60, steps=3)
    page.mouse.up()
    assert spot(page, 0, "A", *PATCH_MIDDLE) == pytest.approx([x + 90 - pane["x"], y - 60 - pane["y"]], abs=4)
    assert are_in_step(page)

    for visible, hidden in ("BA", "AB", "BA"):
        press(page, "x")
        expect(layer(page, 1, visible)).to_be_visible()
        expect(layer(page, 1, hidden)).to_be_hidden()
    mirrored = spot(page, 1, "B", 1 - PATCH_MIDDLE[0], PATCH_MIDDLE[1])
    assert mirrored == pytest.approx(spot(page, 1, "A", *PATCH_MIDDLE), abs=6)
    press(page, "0")
    assert layer(page, 0, "A").bounding_box() == whole
    press(page, "z")
    assert spot(page, 0, "A", *PATCH_MIDDLE) == pytest.approx([pane["width"] / 2, pane["height"] / 2], abs=40)
    assert lab.said == []


def overlap(a, b):
    return all(
        min(a[at] + a[size], b[at] + b[size]) - max(a[at], b[at]) > 1 for at, size in (("x", "width"), ("y", "height"))
    )


def test_every_control_has_its_own_place_at_1024_pixels(lab):
    page = lab.visit(width=1024)
    press(page, "s")
    for title in ("Pairs", "Grid", "Groups"):
        go(page, title)
        controls = page.locator(".board :is(button, input, select, h2, .progress):visible, header a:visible")
        boxes = [control.bounding_box() for control in controls.all()]
        assert not any(overlap(a, b) for a, b in combinations(boxes, 2))
        assert all(box["x"] + box["width"] <= 1024 and box["y"] + box["height"] <= 650 for box in boxes)
        assert page.locator(".board button").evaluate_all("all => all.every(one => one.scrollWidth <= one.offsetWidth)")
        assert page.get_by_test_id("stMain").evaluate("main => main.scrollHeight <= main.clientHeight")

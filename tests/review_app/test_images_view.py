"""The Images view in a browser. Its logic has test_gallery.py."""

import pandas as pd
from browsing import NASTY, click, go, notice, ready, rename, shown, using
from playwright.sync_api import expect

import vitmem


def files(page):
    ready(page)
    return page.locator(".image-tiles > *").evaluate_all("tiles => tiles.map(tile => tile.dataset.file)")


def choose(page, field, label):
    ready(page)
    page.get_by_label(field, exact=True).select_option(label=label)
    return files(page)


def key(page, *keys):
    for pressed in keys:
        ready(page)
        page.keyboard.press(pressed)
    ready(page)


def open_tile(page, name, within=".image-tiles"):
    ready(page)
    page.locator(f"{within} [data-file='{name}']").click()
    ready(page)


def removed(lab):
    return vitmem.build(lab.ws).removed.set_index("file").reason.to_dict()


@using("corpus")
def test_sorting_filtering_and_paging_outlast_a_reload(lab):
    page = lab.visit("images")
    assert files(page) == [f"{seed}.jpg" for seed in range(27)]
    expect(page.locator(".total")).to_have_text("43 images")
    expect(page.get_by_role("button", name="Undo")).to_be_in_viewport(ratio=1)
    key(page, "ArrowRight")
    assert files(page)[-3:] == [f"{NASTY}.jpg", "0 small.jpg", "blank.png"]

    assert choose(page, "Source", NASTY) == [f"{NASTY}.jpg"]
    click(page, "Clear")
    assert choose(page, "Kept or removed", "Removed") == ["0 small.jpg", "lost.jpg"]
    assert choose(page, "Kept or removed", "Removed: duplicate") == ["0 small.jpg"]
    click(page, "Clear")
    assert choose(page, "Flags", "Blank") == ["blank.png"]
    click(page, "Clear")
    assert {*choose(page, "Split", "test")} == {*pd.read_csv(lab.ws.folder / "splits/test.csv").file}
    click(page, "Clear")

    choose(page, "Category", "odd")
    choose(page, "Sort by", "Lowest score")
    page.get_by_title("0.55 to 0.55: 1 image").hover()
    page.mouse.down()
    page.get_by_title("0.61 to 0.61: 1 image").hover()
    page.mouse.up()
    assert files(page) == ["35.jpg", "33.jpg", "31.jpg", "29.jpg"]
    page.reload()
    assert files(page) == ["35.jpg", "33.jpg", "31.jpg", "29.jpg"]
    expect(page.get_by_label("Scores from")).to_have_value("0.55")
    page.get_by_label("Find by name").press_sequentially("3")
    expect(page.locator(".total")).to_have_text("3 images")
    page.keyboard.type("1.JPG")
    expect(page.locator(".total")).to_have_text("1 image")


@using("corpus")
def test_an_exclusion_needs_a_reason_reaches_the_build_and_can_be_undone_or_lifted(lab):
    page = lab.visit("images")
    open_tile(page, "0.jpg")
    expect(page.locator(".explanation")).to_have_text("Kept over its copy, because it is larger.")
    expect(page.locator("dl")).to_contain_text("Hits90 of 100")
    expect(page.locator(".linked .image-tile")).to_have_attribute("data-file", "0 small.jpg")
    key(page, "e", "Enter")
    assert not lab.said
    page.keyboard.type(f"={NASTY}")
    key(page, "Enter")
    expect(page.locator(".explanation")).to_have_text(f"Removed as excluded: ={NASTY}.")
    assert removed(lab) == dict.fromkeys(["0.jpg", "0 small.jpg"], f"excluded: ={NASTY}") | {"lost.jpg": "no image"}

    key(page, "u")
    expect(notice(page)).to_have_text("Undid “exclude” on 2 images.")
    colleague = lab.visit("images")
    rename(colleague, "second")
    open_tile(colleague, "0.jpg")
    page.get_by_label("Its copy too").uncheck()
    page.get_by_label("Reason").fill("watermark")
    click(page, "Exclude")
    expect(page.locator(".explanation")).to_contain_text("Its copy 0 small.jpg in drawings is kept.")

    colleague.get_by_label("Reason").fill("dull")
    key(colleague, "Enter")
    expect(notice(colleague)).to_contain_text("Not saved. A colleague excluded")
    assert removed(lab) == {"0.jpg": "excluded: watermark", "lost.jpg": "no image"}
    key(colleague, "r")
    assert removed(lab) == {"0 small.jpg": "duplicate", "lost.jpg": "no image"}

    (lab.folder / "photos/1.jpg").unlink()
    unseen = lab.visit("images")
    open_tile(unseen, "1.jpg")
    unseen.get_by_label("Reason").fill("dull")
    key(unseen, "Enter")
    expect(notice(unseen)).to_have_text("Not saved: the image must be on screen.")


@using("corpus")
def test_a_missed_pair_is_marked_from_the_similar_images_or_from_anywhere(lab):
    page = lab.visit("images")
    open_tile(page, "1.jpg")
    key(page, "ArrowRight")
    expect(page.locator(".opened")).to_have_attribute("data-file", "2.jpg")
    expect(page.locator(".similar .image-tile")).to_have_count(12)
    page.locator(".similar .image-tile").first.click()
    key(page, "s")
    [(pair, verdict)] = lab.said
    assert verdict == "same_scene" and lab.decisions.related[pair[0]] == lab.decisions.related[pair[1]]
    key(page, "u", "Escape", "c", "ArrowRight")

    open_tile(page, f"{NASTY}.jpg")
    key(page, "d")
    expect(page.locator(".opened figure").last).to_contain_text("removed: duplicate")
    assert removed(lab)[f"{NASTY}.jpg"] == "duplicate"
    key(page, "o")
    expect(page.locator(".explanation")).to_contain_text("Removed as a duplicate of 2.jpg in drawings")
    open_tile(page, "2.jpg", ".linked")
    page.keyboard.press("p")
    page.wait_for_selector(".pair-view[data-ready]")
    assert shown(page) == lab.said[-1][0]
    key(page, "u")
    go(page, "Images")
    key(page, "Escape")
    expect(page.locator(".explanation")).to_have_text("Kept. It has no known copy.")
    assert f"{NASTY}.jpg" not in removed(lab)

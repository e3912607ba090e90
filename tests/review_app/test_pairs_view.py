"""One reviewer in Pairs."""

import time

import pandas as pd
from browsing import NASTY, choose_status, click, go, notice, press, ready, rename, shown
from conftest import sql
from playwright.sync_api import expect

import vitmem
from vitmem.example import drawing


def test_from_key_presses_to_the_manifest(lab):
    page = lab.visit()
    skipped = press(page, "n")
    expect(page.locator(".side").first).to_contain_text(f"A: {NASTY}")
    assert page.locator("img[src=x]").count() == 0
    mistake = press(page, "f")
    press(page, "u")
    assert shown(page) == mistake
    press(page, "b")
    verdicts = ("duplicate", "duplicate", "same_scene", "different")
    judged = [(press(page, key), verdict) for key, verdict in zip("ddsf", verdicts, strict=True)]
    assert lab.said == [(mistake, "different"), (mistake, "undo"), *judged]
    expect(page.get_by_text("4 judged, 1 left")).to_be_visible()
    click(page, "Show the skipped pairs")
    assert press(page, "f") == skipped
    expect(page.get_by_text("Nothing is left to review")).to_be_visible()

    manifest = vitmem.build(lab.ws).manifest
    widths = [manifest.width[manifest.sha256.isin(pair)].tolist() for pair, _ in judged]
    assert len(manifest) == 9 and widths[:2] == [[280], [320]]
    assert [manifest.group[manifest.sha256.isin(pair)].nunique() for pair, _ in judged[2:]] == [1, 2]
    lab.server.terminate()
    lab.server.wait()
    statuses = pd.read_csv(lab.ws.folder / "pairs.csv").status.value_counts().to_dict()
    assert statuses == {"duplicate": 3, "different": 2, "same_scene": 1}


def test_the_survivor_on_screen_is_the_one_that_is_stored(lab):
    page = lab.visit()
    keep_b = page.locator(".side").last.get_by_role("button")
    press(page, "b")
    expect(keep_b).to_contain_text("Kept once you press D")
    assert lab.said == []
    pair = press(page, "d")
    choose_status(page, "Judged duplicate")
    expect(keep_b).to_have_attribute("data-keep", "stored")
    assert press(page, "d") == pair
    go(page, "Grid")
    press(page, "c")
    assert [entry.keep for entry in lab.ws.verdicts.log()] == [lab.decisions.pairs[pair].b] * 3
    manifest = vitmem.build(lab.ws).manifest
    assert manifest.width[manifest.sha256.isin(pair)].tolist() == [280]


def test_undo_takes_back_skips_and_verdicts_in_their_order_and_names_them(lab):
    page = lab.visit()
    judged, first, second = (press(page, key) for key in "dnn")
    page.reload()
    for skipped in (second, first):
        expect(page.get_by_role("button", name="Undo skip")).to_be_visible()
        press(page, "u")
        expect(notice(page)).to_contain_text("Undid the skip of")
        assert shown(page) == skipped and lab.said == [(judged, "duplicate")]
    press(page, "u")
    [name] = [file.file for file in lab.ws.sources.files_with(lab.decisions.pairs[judged].b)]
    expect(notice(page)).to_contain_text("Undid “duplicate” on")
    expect(notice(page)).to_contain_text(name)
    assert shown(page) == judged and not lab.decisions.verdicts
    press(page, "u")
    expect(notice(page)).to_contain_text("nothing to undo")


def test_a_held_key_a_double_click_or_a_hasty_key_judges_one_pair(lab):
    page = lab.visit()
    first = shown(page)
    for _ in range(15):
        page.keyboard.down("d")
        time.sleep(0.04)
    page.keyboard.up("d")
    second = shown(page)
    box = page.get_by_role("button", name="Different").bounding_box()
    page.mouse.move(box["x"] + 9, box["y"] + 9)
    for count in (1, 2):  # so slow that the next pair is drawn in between
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        third = shown(page)
    page.evaluate("for (const key of 'sd') document.dispatchEvent(new KeyboardEvent('keydown', { key }))")
    ready(page)
    expect(notice(page)).to_contain_text("Saved: “same scene”")
    expect(notice(page)).to_contain_text("Your last key was ignored")
    press(page, "c")
    expect(notice(page)).to_have_text("Ignored: C does nothing here.")
    assert lab.said == [(first, "duplicate"), (second, "different"), (third, "same_scene")]


def test_keys_work_right_after_a_filter_or_a_name_and_filters_outlast_a_reload(lab):
    accepted = lab.decisions.having("duplicate")[0]
    sql(lab.ws, "UPDATE pairs SET score = 0.8951 WHERE status = 'duplicate'")
    page = lab.visit()
    rename(page, "Dana Fisk")
    assert lab.said == []  # typing a name presses no shortcut
    press(page, "s")
    choose_status(page, "Accepted automatically")
    expect(notice(page)).to_be_empty()
    for label in ("Lowest score", "Highest score"):
        page.get_by_label(label).fill("0.9")
        page.keyboard.press("Enter")
    ready(page)
    page.reload()
    expect(page.locator(".evidence")).to_contain_text("Score 0.90")
    expect(page.get_by_label("Lowest score")).to_have_value("0.90")
    page.get_by_label("Status").focus()
    assert press(page, "d") == accepted
    expect(page.get_by_label("Status")).to_have_value("accepted")  # and not Disputed
    assert lab.said[1:] == [(accepted, "duplicate")]
    assert {entry.reviewer for entry in lab.ws.verdicts.log()} == {"Dana Fisk"}


def test_a_restart_of_the_server_loses_no_key(lab):
    page = lab.visit()
    first = press(page, "d")
    lab.stop()
    lab.start()
    second = press(page, "s")
    third = shown(page)
    lab.stop()
    page.keyboard.press("f")
    expect(notice(page)).to_contain_text("Not saved yet")
    lab.start()
    assert shown(page) not in (first, second, third)
    assert lab.said == [(first, "duplicate"), (second, "same_scene"), (third, "different")]
    press(page, "u")
    assert shown(page) == third


def test_no_verdict_is_taken_on_images_that_are_gone_or_replaced(lab):
    for number, path in enumerate(sorted((lab.folder / "photos").glob("?b.jpg"))):
        path.unlink() if number % 2 else drawing(70).save(path)
    page = lab.visit()
    for _ in range(2):
        pair = press(page, "d")
        expect(page.locator(".missing")).to_contain_text("Can't show")
        expect(notice(page)).to_contain_text("Not saved")
        assert press(page, "n") == pair != shown(page)
    go(page, "Grid")
    click(page, "Mark the rest as duplicate")
    press(page, "c")
    choose_status(page, "Accepted automatically")
    press(page, "c")
    expect(notice(page)).to_contain_text("the images can't be shown")
    assert lab.said == []


def test_a_failed_write_is_explained_and_keeps_the_pair(lab):
    sql(lab.ws, "CREATE TRIGGER full BEFORE INSERT ON verdicts BEGIN SELECT raise(FAIL, 'the disk is full'); END")
    page = lab.visit()
    pair = press(page, "d")
    expect(notice(page)).to_contain_text("Not saved. ")
    expect(notice(page)).to_contain_text("the disk is full")
    sql(lab.ws, "DROP TRIGGER full")
    assert press(page, "d") == pair and lab.said == [(pair, "duplicate")]

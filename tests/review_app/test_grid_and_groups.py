"""Many pairs at once."""

from browsing import choose_status, click, go, marks, notice, on_screen, press, ready, shown, using
from playwright.sync_api import expect

import vitmem
from vitmem_data.verdicts.log import record


def test_the_grid_removes_nothing_by_default(lab):
    disputed = lab.decisions.open[0]
    record(lab.ws, [(*disputed, "duplicate")], "second")
    record(lab.ws, [(*disputed, "different")], "third")
    page = lab.visit("grid")
    for status, tiles in (("To review", 4), ("Disputed", 1)):
        choose_status(page, status)
        assert marks(page) == [None] * tiles
        press(page, "c")
        expect(notice(page)).to_have_text("Not saved: no tile is marked.")
    expect(page.locator(".tile")).to_contain_text("second: duplicate · third: different")
    assert len(lab.said) == 2
    choose_status(page, "Accepted automatically")
    click(page.locator(".tile"), "Different")
    press(page, "c")
    assert len(vitmem.build(lab.ws).manifest) == 12


@using("many")
def test_an_undone_page_returns_as_it_was_confirmed(lab):
    page = lab.visit("grid")
    click(page.locator(".tile").nth(1), "Same scene")
    click(page.locator(".tile").nth(7), "Different")
    click(page, "Mark the rest as duplicate")
    click(page.locator(".tile").nth(4), "Duplicate")  # which leaves it unmarked
    pairs, marked = on_screen(page), marks(page)
    assert marked[:8] == ["duplicate", "same_scene", *["duplicate"] * 2, None, *["duplicate"] * 2, "different"]
    press(page, "c")
    assert lab.said == [(pair, verdict) for pair, verdict in zip(pairs, marked, strict=True) if verdict]
    assert on_screen(page)[0] == pairs[4] and marks(page) == [None] * 12
    page.reload()
    press(page, "u")
    expect(notice(page)).to_have_text("Undid the verdicts on 11 pairs.")
    assert (on_screen(page), marks(page)) == (pairs, marked)


def test_a_page_keeps_its_marks_through_a_look_in_pairs_and_a_colleagues_verdict(lab):
    page = lab.visit("grid")
    pairs = on_screen(page)
    click(page.locator(".tile").first, "Different")
    page.locator(".tile").nth(3).get_by_role("button", name="Open").click()
    page.wait_for_selector(".pair")
    assert shown(page) == pairs[3]
    go(page, "Grid")
    record(lab.ws, [(*pair, "duplicate") for pair in pairs[:2]], "second")
    press(page, "c")
    expect(notice(page)).to_contain_text("Not saved")
    expect(page.locator(".tile[data-changed=true]")).to_contain_text(["second: duplicate"] * 2)
    assert on_screen(page) == pairs and marks(page) == ["different", None, None, None, None]
    press(page, "c")
    assert lab.said[2:] == [(pairs[0], "different")] and lab.decisions.status[pairs[0]] == "disputed"


def test_overruling_a_colleague_in_groups_shows_the_dispute(lab):
    pair = lab.decisions.open[0]
    record(lab.ws, [(*pair, "duplicate")], "second")
    page = lab.visit("groups")
    tile = page.locator(f".tile[data-pair*='{pair[0]}']")
    for _ in range(2):
        click(tile, "Different")
        expect(tile).to_contain_text("Disputed · second: duplicate · first (you): different")
        assert lab.decisions.status[pair] == "disputed"
    tile.get_by_role("button", name="Settle").click()
    expect(page.get_by_text("Your verdict replaces these")).to_be_visible()
    assert press(page, "f") == pair and lab.decisions.status[pair] == "different"


def test_a_contradiction_is_shown_and_mended(lab):
    (a, b), (c, _) = lab.decisions.open[:2]
    record(lab.ws, [(a, b, "duplicate"), (a, c, "different")], "second")
    page = lab.visit("groups")
    ready(page)
    record(lab.ws, [(b, c, "duplicate")], "second")
    page.reload()
    expect(page.get_by_text("3 images in a contradiction")).to_be_visible()
    tile = page.locator(f".tile[data-pair*='{b}'][data-pair*='{c}']")
    click(tile, "Different")
    expect(page.locator(".contradicted")).to_have_count(0)
    assert not lab.decisions.contradictions


@using("many")
def test_one_action_takes_an_image_out_of_a_group_of_30(lab):
    page = lab.visit("groups")
    ready(page)
    members = page.locator("section").first.locator("figure")
    order = [member.get_attribute("data-image") for member in members.all()]
    assert len(order) == 30
    members.nth(27).scroll_into_view_if_needed()
    expect(members.nth(27).locator("img")).not_to_have_js_property("naturalWidth", 0)
    click(members.nth(27), "Take this image out as different")
    expect(members.nth(27)).to_contain_text("Kept, outside the group")
    expect(members.nth(27)).to_be_in_viewport()
    assert [member.get_attribute("data-image") for member in members.all()] == order
    assert len({entry.action for entry in lab.ws.verdicts.log()}) == 1 and not lab.decisions.contradictions
    manifest = vitmem.build(lab.ws).manifest
    assert sorted(manifest.file[manifest.file.str.startswith("copy")]) == ["copy 0.jpg", "copy 27.jpg"]
    click(members.nth(27), "Its links")
    expect(page.locator(".tile")).to_contain_text(["copy 27.jpg"] * len(lab.said))
    press(page, "u")
    expect(members.nth(27)).to_contain_text("Removed for copy 0.jpg")

"""Several people on one server."""

from browsing import NASTY, choose_status, click, go, notice, on_screen, press, ready, rename, shown, using
from playwright.sync_api import expect

from vitmem_data.verdicts.log import record


def test_two_browsers_that_keep_the_suggested_name_are_two_reviewers(lab):
    one, other = lab.visit(), lab.visit()
    assert shown(one) != shown(other)
    pair = press(one, "d")
    press(other, "u")
    assert lab.said == [(pair, "duplicate")]
    choose_status(other, "Judged duplicate")
    expect(other.get_by_text("You count as another reviewer")).to_be_visible()
    assert press(other, "f") == pair
    expect(notice(other)).to_contain_text("under Disputes")
    go(other, "Disputes")
    expect(other.locator(".history")).to_contain_text("first: duplicate · first (2) (you): different")


def test_one_person_is_one_reviewer_in_a_new_tab_and_after_saying_so_in_a_new_browser(lab):
    page = lab.visit()
    rename(page, "Åse")
    first, second = press(page, "d"), press(page, "s")
    tab = lab.visit(beside=page)
    press(tab, "u")
    press(page, "u")  # its button still names the action that the other tab has undone
    expect(notice(page)).to_contain_text("no longer your last action")
    assert lab.said[2:] == [(second, "undo")]
    laptop = lab.visit()
    rename(laptop, "åse")
    click(laptop, "I am Åse")
    press(laptop, "u")
    assert lab.said[3:] == [(first, "undo")]


@using("many")
def test_reviewers_in_the_grid_get_different_pairs_also_after_an_undo(lab):
    one, other = lab.visit("grid"), lab.visit("grid")
    rename(other, NASTY)
    page = on_screen(one)
    assert len({*page, *on_screen(other)}) == 24
    click(one, "Mark the rest as different")
    press(one, "c")
    press(one, "u")
    other.reload()
    assert on_screen(one) == page and len({*page, *on_screen(other)}) == 24
    with one.expect_request(lambda request: '"holding":true' in (request.post_data or "")) as renewal:
        pass
    assert [tuple(key) for key in renewal.value.post_data_json["place"]["showing"]] == page


def test_an_open_disputes_tab_shows_a_settlement_before_it_takes_a_key(lab):
    pair = lab.decisions.open[0]
    record(lab.ws, [(*pair, "duplicate")], "second")
    record(lab.ws, [(*pair, "different")], NASTY)
    page, colleague = lab.visit("disputes"), lab.visit("disputes")
    expect(page.locator(".history")).to_contain_text(f"{NASTY}: different")
    ready(page)
    rename(colleague, "third")
    press(colleague, "s")
    expect(colleague.get_by_text("No reviewers disagree")).to_be_visible()
    press(page, "d")
    expect(notice(page)).to_contain_text("Not saved. This pair changed")
    expect(page.locator(".history")).to_have_text("third: same scene")
    assert lab.decisions.status[pair] == "same_scene" and len(lab.said) == 3


def test_a_pair_that_was_passed_here_comes_back_when_it_is_disputed(lab):
    settled, skipped = lab.decisions.open[:2]
    record(lab.ws, [(*settled, "duplicate")], "second")
    record(lab.ws, [(*settled, "different")], "third")
    page = lab.visit()
    assert press(page, "n") == skipped
    go(page, "Disputes")
    assert press(page, "s") == settled
    expect(page.get_by_text("No reviewers disagree")).to_be_visible()
    record(lab.ws, [(*settled, "different")], "third")
    expect(page.get_by_text("1 disputed")).to_be_visible()
    page.wait_for_selector(".pair")
    record(lab.ws, [(*skipped, "duplicate")], "second")
    record(lab.ws, [(*skipped, "different")], "third")
    assert [press(page, "f"), press(page, "f")] == [settled, skipped]

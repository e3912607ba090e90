"""The queue without a browser: several reviewers do what they like, and a plain model says what must hold."""

import os
import tempfile
from collections import defaultdict
from dataclasses import replace
from itertools import combinations, count
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from review_app.actions import Judging, Mark, Skipping, TakingOut, Undoing
from review_app.claims import SECONDS, Claims
from review_app.queue import ReviewQueue
from review_app.screens import Place
from review_app.state import STATUSES, Filters, ReviewState
from vitmem_data.verdicts.decisions import Decisions
from vitmem_data.verdicts.log import VERDICTS, record
from vitmem_data.verdicts.survivors import duplicate_groups
from vitmem_data.workspace import Workspace
from vitmem_data.workspace.records import Entry, Listing, Pair, Reviewer, Search, Source

ANNA, NAMESAKE, BEN = Reviewer("Anna", "r1"), Reviewer("Anna", "r2"), Reviewer("Ben", "r3")
TABS = st.sampled_from(["anna", "anna again", "namesake", "ben"])
REVIEWERS = {"anna": ANNA, "anna again": ANNA, "namesake": NAMESAKE, "ben": BEN}
DOUBTED = ["ab", "ac", "bc", "cd", "ef", "gh", "ij", "kl", "mn", "op", "qr", "st", "uv", "wx"]
ACCEPTED = ["bd", "fy", "yz"]


def synthetic(folder, doubted=DOUBTED, accepted=ACCEPTED):
    """Images that are letters, of which every fifth has no score."""
    ws, letters = Workspace(folder, create=True), "abcdefghijklmnopqrstuvwxyz"
    files = [
        Entry("set", name, Listing(name, 0.5 if number % 5 else None), name, None, name, name, 100 - number, 100)
        for number, name in enumerate(letters)
    ]
    ws.sources.save(Source("set", "folder", folder, folder), [], files)
    pairs = [Pair(*key, 0.9, "review" if key in doubted else "duplicate", "", overlap=1) for key in doubted + accepted]
    ws.pairs.save("search", 8, Search(pairs, {}, {}))
    return ws


class Tab:
    """It keeps its place as the browser does."""

    def __init__(self, name):
        self.place, self.reply = Place(name, REVIEWERS[name]), None

    @property
    def pairs(self):
        return getattr(self.reply.screen, "pairs", [])

    def take(self, reply, verdicts):
        self.reply, self.saw = reply, verdicts
        since = getattr(reply.screen, "since", None)
        self.place = replace(self.place, since=since, showing=[card.key for card in self.pairs])


class Reviewing(RuleBasedStateMachine):
    @initialize(view=st.sampled_from(["pair", "grid"]))
    def start(self, view):
        self.scratch = tempfile.TemporaryDirectory()
        self.ws, self.time, self.ids = synthetic(Path(self.scratch.name)), 0, (f"v{number}" for number in count())
        self.queue = ReviewQueue(self.ws, Claims(lambda: self.time))
        self.done = []  # the model: (action, reviewer, {pair: verdict}, the pairs that it settles), without the undone
        self.tabs = {name: Tab(name) for name in REVIEWERS}
        for name in self.tabs:
            self.open_a_list(name, view, "open")

    def teardown(self):
        if hasattr(self, "queue"):
            self.queue.close()
            self.scratch.cleanup()

    def verdicts(self):
        standing = defaultdict(dict)
        for action, reviewer, verdicts, settled in self.done:
            for key, verdict in verdicts.items():
                if key in settled:
                    standing[key].clear()
                standing[key][reviewer.id] = verdict, action
        return standing

    def act(self, tab, action):
        """Gives the outcome. Only a change since the tab last looked may cause a refusal."""
        is_current = tab.saw == self.verdicts() and not isinstance(action, Undoing)
        reply = self.queue.act(tab.place, action)
        assert not (is_current and reply.outcome.is_refused)
        return reply

    @rule(name=TABS, view=st.sampled_from(["pair", "grid", "groups"]), status=st.sampled_from(["open", *STATUSES]))
    def open_a_list(self, name, view, status):
        tab = self.tabs[name]
        tab.place = Place(name, REVIEWERS[name], view, Filters(status))
        tab.take(self.queue.look(tab.place), self.verdicts())

    @rule(name=TABS, data=st.data(), is_sent_twice=st.booleans())
    def judge(self, name, data, is_sent_twice):
        tab = self.tabs[name]
        if not (cards := tab.pairs[: data.draw(st.integers(1, 4))]):
            return
        marks = [
            Mark(
                card.key,
                card.seen,
                data.draw(st.sampled_from(["duplicate", *VERDICTS])),
                data.draw(st.sampled_from(["", *card.choices])) if tab.place.view == "pair" else "",
            )
            for card in cards
        ]
        action, before = Judging(next(self.ids), marks, tab.place.filters.status == "disputed"), self.verdicts()
        reply = self.act(tab, action)
        if any(before.get(card.key) != tab.saw.get(card.key) for card in cards):
            assert reply.outcome.is_refused
        if reply.outcome.is_refused:
            assert {card.key for card in reply.screen.pairs} >= {card.key for card in cards}
        else:
            settled = {card.key for card in cards if action.settles and card.status == "disputed"}
            self.done.append((action.id, tab.place.reviewer, {mark.key: mark.verdict for mark in marks}, settled))
            if is_sent_twice:
                reply = self.queue.act(tab.place, action)
                assert not reply.outcome.is_refused
            if len(marks) == 1:
                self.check_survivor(cards[0].key, marks[0].keep or cards[0].survivor.digest)
        tab.take(reply, self.verdicts())

    @rule(name=TABS, data=st.data(), choices=st.lists(st.sampled_from([None, 0, -1]), min_size=1, max_size=3))
    def reopen_a_pair_and_call_it_a_duplicate(self, name, data, choices):
        tab, key = self.tabs[name], tuple(data.draw(st.sampled_from(DOUBTED[:5] + ACCEPTED)))
        for choice in choices:
            tab.place = Place(name, REVIEWERS[name], filters=Filters("duplicate"), opened=[key])
            tab.take(self.queue.look(tab.place), self.verdicts())
            [card], action = tab.pairs, next(self.ids)
            keep = card.choices[choice] if card.choices and choice is not None else ""
            reply = self.act(tab, Judging(action, [Mark(key, card.seen, "duplicate", keep)]))
            self.done.append((action, tab.place.reviewer, {key: "duplicate"}, set()))
            self.check_survivor(key, keep or card.survivor.digest)
            tab.place = replace(tab.place, opened=[])
            tab.take(reply, self.verdicts())

    def check_survivor(self, key, shown):
        decisions = Decisions.of(self.ws)
        if decisions.duplicates[key[0]] == decisions.duplicates[key[1]]:
            groups = duplicate_groups(self.ws.sources.entries(), decisions, self.ws.builds.recipe().keep)
            assert shown in [survivor.digest for survivor, *_ in groups]

    @rule(name=TABS)
    def skip(self, name):
        if cards := (tab := self.tabs[name]).pairs:
            reply = self.act(tab, action := Skipping(next(self.ids), [Mark(card.key, card.seen) for card in cards]))
            if not reply.outcome.is_refused:
                self.done.append((action.id, tab.place.reviewer, {}, set()))
                assert not {card.key for card in reply.screen.pairs} & {card.key for card in cards}
            tab.take(reply, self.verdicts())

    @rule(name=TABS)
    def undo(self, name):
        if named := (tab := self.tabs[name]).reply.undoable:
            own = [done for done in self.done if done[1] == tab.place.reviewer]
            reply = self.act(tab, Undoing(named.id))
            assert reply.outcome.is_refused == (not own or own[-1][0] != named.id)
            if not reply.outcome.is_refused:
                self.done.remove(own[-1])
                assert reply.outcome.notice.startswith(f"Undid {named.description}.")
                assert {mark.key: mark.verdict for mark in reply.outcome.returned if mark.verdict} == own[-1][2]
            tab.take(reply, self.verdicts())

    @rule(name=TABS, data=st.data())
    def take_an_image_out(self, name, data):
        tab = self.tabs[name]
        groups = getattr(tab.reply.screen, "groups", [])
        if not (members := [member for group in groups for member in group.members if member.links]):
            return
        member = data.draw(st.sampled_from(members))
        image, ties = member.image.digest, Decisions.of(self.ws).having("duplicate", "disputed")
        reply = self.act(tab, action := TakingOut(next(self.ids), image, member.seen, "different"))
        if not reply.outcome.is_refused:
            self.done.append((action.id, tab.place.reviewer, {key: "different" for key in ties if image in key}, set()))
            assert image not in Decisions.of(self.ws).chains
        tab.take(reply, self.verdicts())

    @rule(name=TABS)
    def reload(self, name):
        tab = self.tabs[name]
        tab.take(self.queue.look(replace(tab.place, showing=[])), self.verdicts())
        own = [action for action, reviewer, *_ in self.done if reviewer == tab.place.reviewer]
        assert (tab.reply.undoable and tab.reply.undoable.id) == (own[-1] if own else None)

    @rule(restart=st.booleans())
    def look_for_long(self, restart):
        if restart:
            self.queue.close()
            self.queue = ReviewQueue(self.ws, Claims(lambda: self.time))
        for _ in range(3):
            self.time += SECONDS / 2
            for tab in self.tabs.values():
                self.queue.hold(tab.place)

    @invariant()
    def the_log_holds_what_people_decided(self):
        stored = {
            key: {reviewer: (entry.verdict, entry.action) for reviewer, entry in entries.items()}
            for key, entries in Decisions.of(self.ws).verdicts.items()
        }
        assert stored == self.verdicts()

    @invariant()
    def the_running_state_is_that_of_a_fresh_start(self):
        fresh = ReviewState(self.ws)
        with self.queue.state() as running:
            for part in ("having", "copy_links", "contradictions", "log"):
                assert getattr(running, part) == getattr(fresh, part)

    @invariant()
    def no_two_reviewers_are_given_the_same_open_pair(self):
        working = [tab for tab in self.tabs.values() if tab.place.filters.status == "open"]
        for one, other in combinations(working, 2):
            if one.place.reviewer != other.place.reviewer:
                mine, theirs = ({card.key for card in tab.pairs if card.status == "review"} for tab in (one, other))
                assert not mine & theirs

    @invariant()
    def an_empty_screen_accounts_for_every_pair_that_is_left(self):
        for tab in self.tabs.values():
            if tab.place.view != "groups" and not tab.pairs:
                screen = tab.reply.screen
                assert screen.left == screen.skipped + screen.taken
                assert tab.place.filters.status != "disputed" or screen.left == tab.reply.progress.disputed


TestReviewing = Reviewing.TestCase
TestReviewing.settings = settings(max_examples=30, stateful_step_count=40)


def test_a_tab_that_has_gone_silent_gives_up_its_pair(tmp_path):
    time = [0]
    queue = ReviewQueue(synthetic(tmp_path, ["ab"]), Claims(lambda: time[0]))
    queue.look(Place("one", ANNA))
    assert queue.look(Place("other", BEN)).screen.taken == 1
    assert queue.look(Place("other", BEN, with_taken=True)).screen.pairs
    time[0] += SECONDS
    assert queue.look(Place("third", NAMESAKE)).screen.pairs


def test_two_servers_on_one_workspace_see_each_others_verdicts(tmp_path):
    ws = synthetic(tmp_path)
    queues = {ANNA: ReviewQueue(ws), BEN: ReviewQueue(ws)}
    [card], _ = (queue.look(Place("tab", reviewer)).screen.pairs for reviewer, queue in queues.items())
    replies = [
        queue.act(Place("tab", reviewer), Judging(reviewer.id, [Mark(card.key, card.seen, "different")]))
        for reviewer, queue in queues.items()
    ]
    assert [reply.outcome.is_refused for reply in replies] == [False, True]
    queues[ANNA].close()


def test_a_read_only_workspace_can_be_paged_through_but_not_judged(tmp_path, monkeypatch):
    synthetic(tmp_path)
    monkeypatch.setattr(os, "access", lambda *_: False)  # permissions don't bind root
    queue, place = ReviewQueue(Workspace(tmp_path)), Place("tab", ANNA)
    [first] = queue.look(place).screen.pairs
    [second] = queue.act(place, Skipping("v1", [Mark(first.key, first.seen)])).screen.pairs
    reply = queue.act(place, Judging("v2", [Mark(second.key, second.seen, "different")]))
    assert first != second and "is read-only" in reply.outcome.notice


def test_an_imported_verdict_may_pair_any_two_images(tmp_path):
    queue = ReviewQueue(ws := synthetic(tmp_path, ["ab"], []))
    place = Place("tab", ANNA, filters=Filters("duplicate"))
    assert not queue.look(place).screen.pairs
    record(ws, [("a", "z", "duplicate"), ("a", "not held", "duplicate")], "second")
    assert [card.key for card in queue.look(place).screen.pairs] == [("a", "z")]


def test_taking_out_the_only_link_between_the_others_says_so(tmp_path):
    queue, place = ReviewQueue(synthetic(tmp_path, [], ["bc", "bd"])), Place("tab", ANNA, "groups")
    hub = queue.look(place).screen.groups[0].members[0]
    reply = queue.act(place, TakingOut("v1", "b", hub.seen, "same_scene"))
    assert "linked only through it, so they are now 2 groups" in reply.outcome.notice
    queue.close()

"""Groups of copies as the browser draws them."""

from collections import Counter
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from review_app.cards import ImageCard, PairCard, best_file, image_card, pair_card
from review_app.state import ReviewState
from vitmem_data.compute.groups import Groups
from vitmem_data.io.files import short_hash
from vitmem_data.verdicts.survivors import overlap_table, without_excluded
from vitmem_data.workspace.records import Key

FEW_LINKS = 12  # a group with more shows those of one image at a time


class ShownGroup(NamedTuple):
    """A group keeps its members and their order for as long as it is on screen, whatever the verdicts do to it."""

    members: list[str]
    focus: str = ""  # the member whose links are shown


@dataclass(frozen=True)
class MemberCard:
    image: ImageCard
    survivor: ImageCard  # itself, if it is kept
    seen: str  # stands for the state of its links, as a pair's card has it for the pair
    links: int  # that tie it to other members
    is_disputed: bool


@dataclass(frozen=True)
class GroupCard:
    members: list[MemberCard]
    focus: str
    pairs: list[PairCard]
    is_contradicted: bool


def all_groups(state: ReviewState) -> list[list[str]]:
    """Those that need a person first, then the largest."""
    linked = Groups(state.copy_links)
    identical = [[digest] for digest, files in state.files.items() if len(files) > 1 and digest not in linked]
    troubled = {linked[digest] for digest in (*state.contradictions, *(a for a, _ in state.having["disputed"]))}
    groups = [*linked.members().values(), *identical]
    return sorted(groups, key=lambda members: (members[0] not in troubled, -len(members), members))


def first_shown(state: ReviewState, members: list[str]) -> ShownGroup:
    """Each survivor comes before its copies."""
    around = state.around(members[0])
    survivors = dict.fromkeys(str(around.group_of(member)[0].digest) for member in members)
    ordered = (str(file.digest) for survivor in survivors for file in around.group_of(survivor))
    return ShownGroup(list(dict.fromkeys(ordered)))


def ties(state: ReviewState, digest: str) -> list[Key]:
    """The pairs that hold an image in its group."""
    decisions = state.around(digest).decisions
    return [key for key in decisions.pairs_of[digest] if decisions.status[key] in ("duplicate", "disputed")]


def ties_seen(state: ReviewState, digest: str) -> str:
    verdicts = state.around(digest).decisions.verdicts
    return short_hash(
        [(key, [entry.action for entry in verdicts.get(key, {}).values()]) for key in ties(state, digest)]
    )


def group_card(state: ReviewState, shown: ShownGroup) -> GroupCard:
    members = [member for member in shown.members if member in state.files]
    places = {member: place for place, member in enumerate(members)}
    pairs = (key for member in members for key in state.around(member).decisions.pairs_of[member])
    links = {key for key in pairs if places.keys() >= {*key}}
    contradicted = [member for member in members if member in state.around(member).contradicted]
    focus = shown.focus
    if len(links) > FEW_LINKS:
        focus = focus or _in_conflict(state, links, contradicted)
    if focus or len(links) > FEW_LINKS:
        links = {key for key in links if focus in key}
    return GroupCard(
        members=[_member_card(state, member) for member in members],
        focus=focus,
        pairs=[pair_card(state, key) for key in sorted(links, key=lambda key: sorted(map(places.__getitem__, key)))],
        is_contradicted=bool(contradicted),
    )


def _in_conflict(state: ReviewState, links: set[Key], contradicted: list[str]) -> str:
    """The member with the most links that are disputed or contradict the others, if there are any."""
    conflicting = ("disputed", "different", "same_scene") if contradicted else ("disputed",)
    counts = Counter(digest for key in sorted(links) if state.status(key) in conflicting for digest in key)
    return max(counts, key=counts.__getitem__, default="")


def _member_card(state: ReviewState, digest: str) -> MemberCard:
    held_by = ties(state, digest)
    return MemberCard(
        image=image_card(state, best_file(state, digest)),
        survivor=image_card(state, state.around(digest).group_of(digest)[0]),
        seen=ties_seen(state, digest),
        links=len(held_by),
        is_disputed=not state.having["disputed"].isdisjoint(held_by),
    )


def overlap(state: ReviewState) -> Counter[tuple[str, str]]:
    """The copies that a build would remove from each source, by the source of their survivor."""
    groups = (state.around(member).group_of(member) for members in all_groups(state) for member in members)
    by_survivor = {str(group[0].digest): group for group in groups}
    merged = (without_excluded([group], state.around(digest).decisions) for digest, group in by_survivor.items())
    return overlap_table(chain.from_iterable(merged))

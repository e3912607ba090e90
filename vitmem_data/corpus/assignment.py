"""A workspace's splits, and its memory of earlier ones."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import count

from vitmem_data.corpus.splits import TEST, Member, assign_sides, hold_out_shares
from vitmem_data.io.errors import VitmemError
from vitmem_data.workspace import Workspace
from vitmem_data.workspace.records import Recipe


def further_split_names(recipe: Recipe) -> list[str]:
    return [
        f"{kind}_{number + 1:02}"
        for kind, many in (("fold", recipe.folds), ("draw", recipe.draws))
        for number in range(many)
    ]


def _hold_out_name(recipe: Recipe) -> str:
    return f"test {recipe.test_share} {recipe.seed}"


def earlier_sides(ws: Workspace, recipe: Recipe, digests: Iterable[str]) -> dict[str, str]:
    """Train or test, for those of the images that a build with this recipe has placed."""
    sides = ws.sides.of(_hold_out_name(recipe), digests)
    return dict(zip(sides, _side_names([*sides.values()]), strict=True))


class SplitAssignment:
    """Assigns sides and remembers them by content, so that a later build moves no earlier test image into training."""

    def __init__(self, ws: Workspace, recipe: Recipe, groups: Mapping[str, str]) -> None:
        """`groups` has the group of every digest in the workspace, with those of the removed copies."""
        self.ws, self.recipe, self.groups = ws, recipe, groups
        self.shares = hold_out_shares(recipe.test_share)

    def hold_out(self, members: Sequence[Member]) -> list[str]:
        return _side_names(self._assign(members, self.shares, _hold_out_name(self.recipe)))

    def further_splits(self, training: Sequence[Member]) -> dict[str, list[str]]:
        """Folds and repeated draws. Both divide the training part alone, which keeps the test images unseen."""
        recipe, splits = self.recipe, []
        if recipe.folds > (groups := len({member.group for member in training})):
            raise VitmemError(
                f"The training part has {groups} groups, too few for {recipe.folds} folds. Ask for fewer."
            )
        origin = f"of {recipe.test_share} {recipe.seed}"
        if recipe.folds:
            folds = self._assign(training, [1] * recipe.folds, f"{recipe.folds} folds {origin}")
            splits += [_side_names(folds, test=fold) for fold in range(recipe.folds)]
        for number in range(1, recipe.draws + 1):
            splits.append(_side_names(self._assign(training, self.shares, f"draw {number} {origin}")))
        return dict(zip(further_split_names(recipe), splits, strict=True))

    def missed_share(self, members: Sequence[Member], sides: Sequence[str]) -> str | None:
        """What to tell the user, if the test part is far from the size that they asked for."""
        wanted, tested = self.recipe.test_share * len(members), sides.count("test")
        tolerance = max(2, wanted / 5)
        if abs(tested - wanted) <= tolerance:
            return None
        missed = f"The test part has {tested / len(members):.0%} of the rows, not {100 * self.recipe.test_share:g}%"
        used = self.ws.sides.splits()
        seed = next(seed for seed in count() if _hold_out_name(self.recipe._replace(seed=seed)) not in used)
        afresh = assign_sides(members, self.shares, _hold_out_name(self.recipe._replace(seed=seed)))
        fresh_size = sum(afresh[member.group] == TEST for member in members)
        largest = max(Counter(member.group for member in members).values())
        groups = f"related images stay on one side (the largest group has {largest:,})"
        if abs(fresh_size - wanted) >= abs(tested - wanted):
            return f"{missed}, because {groups}. Review the pairs that link them, or choose another --test-share"
        return (
            f"{missed}, because earlier builds' images keep their sides, and {groups}. To split afresh, with "
            f"{fresh_size:,} test images, build with --seed {seed}, and train again: "
            "earlier models have seen some of them"
        )

    def _assign(self, members: Sequence[Member], shares: list[int], split: str) -> list[int]:
        earlier = self.ws.sides.of(split, self.groups)
        fixed: dict[str, int] = {}
        for digest, side in earlier.items():  # the test is the lowest side, so it wins where two groups have merged
            fixed[self.groups[digest]] = min(side, fixed.get(self.groups[digest], side))
        sides = assign_sides(members, shares, split, fixed)
        present = {digest: sides[group] for digest, group in self.groups.items() if group in sides}
        self.ws.sides.save(split, {digest: side for digest, side in present.items() if earlier.get(digest) != side})
        return [sides[member.group] for member in members]


def _side_names(sides: Sequence[int], test: int = TEST) -> list[str]:
    return ["test" if side == test else "train" for side in sides]

"""`--net A+B`: one table with the columns of several extractors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..errors import OptionError
from ..modelfiles.checkpoint import Checkpoint
from ..recipe import Recipe
from .columns import Features
from .extractor import Extractor, SingleExtractor, distinct_sources

JOINER = "+"


def member_names(name: str) -> list[str]:
    if not all(names := [one.strip() for one in name.split(JOINER)]):
        raise OptionError(f"--net '{name}' needs a name on each side of the {JOINER}")
    return names


@dataclass(frozen=True, eq=False)
class Join(Extractor):
    members: Sequence[Extractor]

    @classmethod
    def of(cls, members: Sequence[Extractor]) -> Self:
        recipes = tuple(member.recipe for member in members)
        name = JOINER.join(recipe.net for recipe in recipes)
        if len(set(recipes)) < len(recipes):
            raise OptionError(f"--net {name} has one net twice")
        view = next((one.view for one in recipes if one.reads_pictures), recipes[0].view)
        steps = tuple(dict.fromkeys(step for one in recipes for step in one.preprocess))
        return cls(Recipe(view, name, "", "", 0, 0, steps, recipes), members)

    def as_stored(self, recipe: Recipe) -> "Join":
        if len(recipe.members) != len(self.members):
            return self
        pairs = zip(self.members, recipe.members, strict=True)
        members = [member.as_stored(own) for member, own in pairs]
        joined = Join.of(members).recipe
        # Its own view and steps only sum up its members', and earlier releases summed otherwise.
        return Join(replace(joined, view=recipe.view, preprocess=recipe.preprocess), members)

    @property
    def sources(self) -> list[SingleExtractor]:
        return distinct_sources(self.members)

    @property
    def learned(self) -> list[Checkpoint]:
        return [model for member in self.members for model in member.learned]

    def features(self, rows: Mapping[Recipe, np.ndarray]) -> Features:
        """Where a name is taken, as by two tunings of one net, the member's number goes first."""
        blocks, taken = [], set[str]()
        for number, member in enumerate(self.members, start=1):
            names, X = member.features(rows)
            blocks.append(Features([f"{number}_{n}" if n in taken else n for n in names], X))
            taken.update(names)
        return Features.side_by_side(blocks)

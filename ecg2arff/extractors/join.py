"""`--net A+B`: one table with the columns of several extractors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from ..errors import OptionError
from ..modelfiles.checkpoint import Checkpoint
from ..recipe import Recipe
from .extractor import Columns, Direct, Extractor, distinct_sources

if TYPE_CHECKING:
    from .catalogue import NetOptions

JOINER = "+"


@dataclass(frozen=True, eq=False)
class Join(Extractor):
    members: Sequence[Extractor]

    @classmethod
    def named(cls, name: str, options: "NetOptions") -> Self:
        names = [one.strip() for one in name.split(JOINER)]
        if not all(names):
            raise OptionError(f"--net '{name}' needs a name on each side of the {JOINER}")
        return cls.of(list(map(options.extractor, names)))

    @classmethod
    def of(cls, members: Sequence[Extractor]) -> Self:
        recipes = tuple(member.recipe for member in members)
        name = JOINER.join(recipe.net for recipe in recipes)
        if len(set(recipes)) < len(recipes):
            raise OptionError(f"--net {name} has one net twice")
        return cls(
            Recipe(recipes[0].view, name, "", "", 0, 0, recipes[0].preprocess, recipes), members
        )

    @property
    def sources(self) -> list[Direct]:
        return distinct_sources(self.members)

    @property
    def learned(self) -> list[Checkpoint]:
        return [model for member in self.members for model in member.learned]

    def columns(self, rows: Mapping[Recipe, np.ndarray]) -> Columns:
        """Where a name is taken, as by two tunings of one net, the member's number goes first."""
        blocks, taken = [], set[str]()
        for number, member in enumerate(self.members, start=1):
            names, X = member.columns(rows)
            blocks.append(Columns([f"{number}_{n}" if n in taken else n for n in names], X))
            taken.update(names)
        return Columns.side_by_side(blocks)

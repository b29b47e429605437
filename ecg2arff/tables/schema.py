"""What a table declares: its attributes, and how it was made."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from ..classes import ClassPlan
from ..datasets.covariates import Covariate
from ..recipe import Recipe
from ..text import identifier

UNLABELLED = -1

Role = Literal["train", "test", "derived"]


@dataclass(frozen=True)
class Attribute:
    """A column. Nominal and string values index `labels`; dates are milliseconds since 1970."""

    name: str
    kind: Literal["numeric", "nominal", "string", "date"] = "numeric"
    labels: tuple[str, ...] = ()
    date_format: str = ""
    weight: float = 1.0

    @classmethod
    def of(cls, covariate: Covariate) -> "Attribute":
        return cls(covariate.name, "nominal" if covariate.labels else "numeric", covariate.labels)

    def texts(self, values: np.ndarray) -> list[str]:
        """Spell out its values, with nothing for a missing one."""
        if self.labels:
            return ["" if np.isnan(value) else self.labels[int(value)] for value in values]
        return ["" if np.isnan(value) else identifier(str(value)) for value in values]


@dataclass(frozen=True)
class Provenance:
    """What `extract` was asked for, and the class plans applied then and since, in order.

    `source_id` tells sources apart without storing a path. The `covariates` are attributes.
    `commands` would make the file again, from the folder that holds their inputs.
    """

    recipe: Recipe
    source: str
    source_id: str
    role: Role
    classes: tuple[ClassPlan, ...]
    target: str = ""
    covariates: tuple[str, ...] = ()
    commands: tuple[tuple[str, ...], ...] = field(default=(), compare=False)
    unread: int = field(default=0, compare=False)  # files that --skip-bad left out

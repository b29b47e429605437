"""How far each measurement moved a model's answer away from that for a typical ECG."""

from typing import NamedTuple

import numpy as np

from ..extractors.catalogue import columns_named
from .model import Model

_ORDERS = 32


class Effect(NamedTuple):
    """`effect` is its part in the probability. `low`, `usual` and `high` are from training."""

    name: str
    kind: str
    leads: tuple[str, ...]
    effect: float
    unit: str = ""
    value: float | None = None
    usual: float | None = None
    low: float | None = None
    high: float | None = None
    words: str = ""


def effects(
    model: Model, row: np.ndarray, covariates: np.ndarray, label: str
) -> tuple[float, list[Effect]]:
    """Return the typical ECG's probability, and what adds up to this one's; the largest first.

    These are Shapley values: the medians give way to the row's values one by one, in random orders.
    A net's features go together, as one.
    """
    assert model.features and model.ranges is not None
    columns = columns_named(model.features)
    names = [one.name if one.is_measurement else one.kind or "Other features" for one in columns]
    players, firsts, player_of = np.unique(names, return_index=True, return_inverse=True)
    random, totals = np.random.default_rng(0), np.zeros(len(players))
    for _ in range(_ORDERS // 2):
        drawn = random.permutation(len(players))
        for turns in (drawn, len(players) - 1 - drawn):  # an order and its reverse scatter less
            has_own = np.arange(len(players) + 1)[:, None] > turns[player_of]
            shares = model.probabilities(np.where(has_own, row, model.ranges[1]), covariates)
            path = model.card.calibrated(shares)[:, model.classes.index(label)]
            totals += np.diff(path)[turns] / _ORDERS

    def described(name: str, column: int, effect: float) -> Effect:
        assert model.features and model.ranges is not None
        if name != model.features[column]:
            return Effect(name, name, (), effect)
        value, usual, low, high = (
            None if np.isnan(one) else float(f"{one:.4g}")
            for one in (row[column], *model.ranges[[1, 0, 2], column])
        )
        own = columns[column]
        return Effect(
            name, own.kind, own.leads, effect, own.unit, value, usual, low, high, own.words
        )

    found = map(described, players.tolist(), firsts.tolist(), totals.tolist())
    return float(path[0]), sorted(
        (one for one in found if one.effect), key=lambda one: -abs(one.effect)
    )

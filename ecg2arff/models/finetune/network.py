"""A backbone with a new last layer."""

import numpy as np
import torch
from torch import nn

from ...extractors.nets.loading import load_net
from ...extractors.nets.tuned import TunedNet
from ...modelfiles.checkpoint import HEAD_BIAS, HEAD_WEIGHT
from ...modelfiles.familiarity import feature_spread
from ...recipe import Recipe


class Network(nn.Module):
    """Maps (n, height, width) grey from 0 to 255 to logits."""

    def __init__(self, recipe: Recipe, classes: int, dropout: float = 0) -> None:
        super().__init__()
        self.prepare, self.backbone = load_net(recipe)
        with torch.no_grad():
            blank = self.prepare(torch.zeros(1, recipe.height, recipe.width))
            features = self.backbone.eval()(blank).shape[1]
        self.dropout, self.head = nn.Dropout(dropout), nn.Linear(features, classes)

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        return self.head(self.dropout(self.backbone(self.prepare(pictures))))

    def last_layer(self) -> tuple[np.ndarray, np.ndarray]:
        return self.head.weight.numpy(force=True), self.head.bias.numpy(force=True)

    def backbone_tensors(self) -> dict[str, np.ndarray]:
        return {name: value.numpy(force=True) for name, value in self.backbone.state_dict().items()}


class Head(nn.Module):
    """Maps frozen features to logits. It learns on the training rows' scale, then absorbs it."""

    def __init__(self, training_rows: np.ndarray, classes: int, dropout: float) -> None:
        super().__init__()
        spread = feature_spread(training_rows)
        self.register_buffer("mean", torch.tensor(training_rows.mean(axis=0)))
        self.register_buffer("spread", torch.tensor(spread))
        self.dropout, self.head = nn.Dropout(dropout), nn.Linear(len(spread), classes)
        nn.init.zeros_(self.head.weight)

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        return self.head(self.dropout((rows - self.mean) / self.spread))

    def last_layer(self) -> tuple[np.ndarray, np.ndarray]:
        weight = self.head.weight / self.spread
        return weight.numpy(force=True), (self.head.bias - weight @ self.mean).numpy(force=True)

    def backbone_tensors(self) -> dict[str, np.ndarray]:
        return {}


def load_network(tuned: TunedNet) -> Network:
    """Return a model from `finetune`, ready to classify."""
    model = tuned.model
    network = Network(tuned.net.recipe, len(model.classes))
    weights = {"weight": model.weights[HEAD_WEIGHT], "bias": model.weights[HEAD_BIAS]}
    network.head.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
    return network.eval()

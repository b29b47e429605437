"""The LeNet of the forest paper: 20 and 50 maps, then 500 units. Not the classic 6/16/120/84."""

from collections import OrderedDict
from importlib.resources import files

import safetensors.torch
from torch import Tensor, nn

from .names import LENET_WEIGHTS


def lenet() -> nn.Sequential:
    """Return the untrained digit classifier, for 1 x 28 x 28 input in 0..1."""
    return nn.Sequential(
        OrderedDict(
            conv1=nn.Conv2d(1, 20, 5, padding="same"),
            relu1=nn.ReLU(),
            pool1=nn.MaxPool2d(2),
            conv2=nn.Conv2d(20, 50, 5, padding="same"),
            relu2=nn.ReLU(),
            pool2=nn.MaxPool2d(2),
            flatten=nn.Flatten(),
            fc1=nn.Linear(50 * 7 * 7, 500),
            relu3=nn.ReLU(),
            digits=nn.Linear(500, 10),
        )
    )


def trained_lenet() -> nn.Sequential:
    """Return the classifier with the weights from scripts/train_lenet.py."""
    net = lenet()
    weights = files(__package__) / "weights" / f"{LENET_WEIGHTS}.safetensors"
    net.load_state_dict(safetensors.torch.load(weights.read_bytes()))
    return net


class LeNetFeatures(nn.Module):
    """LeNet up to its 500 units, with the two halves that timm's nets have."""

    def __init__(self) -> None:
        super().__init__()
        net = trained_lenet()
        self.maps, self.units = net[:5], net[5:-1]

    def forward_features(self, batch: Tensor) -> Tensor:
        return self.maps(batch)

    def forward_head(self, maps: Tensor) -> Tensor:
        return self.units(maps)

    def forward(self, batch: Tensor) -> Tensor:
        return self.units(self.maps(batch))

"""A training run's progress on disk, from which a killed run goes on."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from ..files import atomic_path
from .results import Curves

Tensors = dict[str, torch.Tensor]


@dataclass
class State:
    """`step` and `loss_sum` are those of the epoch under way. `best` has the kept weights."""

    curves: Curves = field(default_factory=Curves)
    step: int = 0
    loss_sum: float = 0
    best: Tensors = field(default_factory=dict)

    def save(self, path: Path, model: torch.nn.Module, optimizer: torch.optim.Optimizer) -> None:
        groups = {"model": model.state_dict(), "best": self.best}
        groups |= {str(index): own for index, own in optimizer.state_dict()["state"].items()}
        tensors = {
            f"{group}/{name}": tensor.cpu().contiguous()
            for group, members in groups.items()
            for name, tensor in members.items()
        }
        record = {"curves": asdict(self.curves), "step": self.step, "loss_sum": self.loss_sum}
        with atomic_path(path) as scratch:
            save_file(tensors, scratch, {"state": json.dumps(record)})

    @classmethod
    def restore(
        cls, path: Path, model: torch.nn.Module, optimizer: torch.optim.Optimizer
    ) -> "State":
        """Put the model and the optimizer where they were. Start afresh without a whole file."""
        groups: dict[str, Tensors] = {"model": {}, "best": {}}
        try:
            with safe_open(path, "pt") as file:
                record = json.loads(file.metadata()["state"])
                for key in file.keys():  # noqa: SIM118 (it is no mapping)
                    group, _, name = key.partition("/")
                    groups.setdefault(group, {})[name] = file.get_tensor(key).clone()
        except (OSError, SafetensorError):
            return cls()
        model.load_state_dict(groups.pop("model"))
        best = groups.pop("best")
        moments = {int(index): own for index, own in groups.items()}
        optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
        return cls(Curves(**record["curves"]), record["step"], record["loss_sum"], best)

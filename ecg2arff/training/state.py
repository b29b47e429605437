"""A training run's progress on disk, from which a killed run goes on."""

from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch

from ..tensorfiles import read_tensors, write_tensors
from .results import Curves

Tensors = dict[str, torch.Tensor]


@dataclass
class State:
    """`step` and `loss_sum` are those of the epoch under way. `best` has the kept weights."""

    curves: Curves = field(default_factory=Curves)
    step: int = 0
    loss_sum: float = 0
    best: Tensors = field(default_factory=dict)

    def save(
        self,
        path: Path,
        model: torch.nn.Module,
        optimizer: torch.optim.Optimizer,
        scaler: torch.amp.GradScaler,
    ) -> None:
        groups = {"model": model.state_dict(), "best": self.best}
        groups |= {str(index): own for index, own in optimizer.state_dict()["state"].items()}
        tensors = {
            f"{group}/{name}": tensor.numpy(force=True)
            for group, members in groups.items()
            for name, tensor in members.items()
        }
        record = {"curves": asdict(self.curves), "step": self.step, "loss_sum": self.loss_sum}
        write_tensors(path, tensors, record | {"scaler": scaler.state_dict()})

    @classmethod
    def restore(
        cls,
        path: Path,
        model: torch.nn.Module,
        optimizer: torch.optim.Optimizer,
        scaler: torch.amp.GradScaler,
    ) -> "State":
        """Put all three where they were. Start afresh without a whole file."""
        if not (stored := read_tensors(path)):
            return cls()
        tensors, record = stored
        groups: dict[str, Tensors] = {"model": {}, "best": {}}
        for key, tensor in tensors.items():
            group, _, name = key.partition("/")
            groups.setdefault(group, {})[name] = torch.tensor(tensor)
        scaler.load_state_dict(record["scaler"])
        model.load_state_dict(groups.pop("model"))
        best = groups.pop("best")
        moments = {int(index): own for index, own in groups.items()}
        optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
        return cls(Curves(**record["curves"]), record["step"], record["loss_sum"], best)

"""The one training loop. Each step has its own seed, so a resumed run equals an unbroken one."""

import logging
import math
import time
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import cross_entropy
from torchvision.transforms.v2 import InterpolationMode
from torchvision.transforms.v2 import functional as transforms

from ...errors import NetError
from ...extractors.nets.devices import half_type, moved
from ...modelfiles.tensors import read_tensors, write_tensors
from ...runtime.run import Hardware, Progress
from .results import Curves
from .settings import Augmentation, Span, TuneSettings

logger = logging.getLogger(__name__)

SECONDS_BETWEEN_SAVES = 60
_MOMENTUM = 0.9
Tensors = dict[str, torch.Tensor]


@dataclass
class State:
    """What a killed run goes on from. `best` has the kept weights.

    `step` and `loss_sum` are those of the epoch under way.
    """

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


@dataclass(frozen=True, eq=False)
class Trainer:
    """`inputs` has a picture or a row of features for every sheet; `y` has its class."""

    model: torch.nn.Module
    inputs: np.ndarray
    y: np.ndarray
    settings: TuneSettings
    hardware: Hardware

    @property
    def device(self) -> torch.device:
        return torch.device(self.hardware.device)

    def train(
        self, rows: np.ndarray, validation: np.ndarray, saved: Path, task: str, progress: Progress
    ) -> Curves:
        """Learn from `rows` alone, and leave the model with the weights of the kept epoch."""
        settings, model = self.settings, self.model
        moved(model, self.device)
        optimizer = (
            torch.optim.Adam(model.parameters(), settings.rate)
            if settings.optimizer == "adam"
            else torch.optim.SGD(model.parameters(), settings.rate, _MOMENTUM)
        )
        scaler = torch.amp.GradScaler(self.device.type, enabled=self._precision == torch.float16)
        state, last_save = State.restore(saved, model, optimizer, scaler), time.monotonic()
        curves = state.curves
        if state.step or curves.train_loss:
            logger.info("%s: going on from epoch %d", task, len(curves.train_loss) + 1)
        while not self._is_finished(curves):
            epoch = len(curves.train_loss)
            shown, is_copy = epoch_plan(rows, self.y, settings.balance, self._random(epoch))
            steps = math.ceil(len(shown) / settings.batch_size)
            model.train()
            while state.step < steps:
                progress(task, epoch * steps + state.step, settings.epochs * steps)
                batch = slice(
                    state.step * settings.batch_size, (state.step + 1) * settings.batch_size
                )
                loss = self._loss(shown[batch], is_copy[batch], self._random(epoch, 1 + state.step))
                optimizer.zero_grad()
                scaler.scale(loss).backward()
                scaler.step(optimizer)
                scaler.update()
                state.loss_sum += _finite(loss.item()) * len(shown[batch])
                state.step += 1
                if time.monotonic() - last_save > SECONDS_BETWEEN_SAVES:
                    state.save(saved, model, optimizer, scaler)
                    last_save = time.monotonic()
            self._end_epoch(state, len(shown), validation, task)
            state.save(saved, model, optimizer, scaler)
            last_save = time.monotonic()
            if self._is_finished(curves):
                progress(task, settings.epochs * steps, settings.epochs * steps)
        if state.best:
            model.load_state_dict(state.best)
        return curves

    def logits(self, rows: np.ndarray) -> torch.Tensor:
        """Classify sheets as they are, in full precision."""
        self.model.eval()
        batches = torch.from_numpy(self.inputs[rows]).split(self.settings.batch_size)
        with torch.no_grad():
            return torch.cat([self.model(batch.to(self.device)).cpu() for batch in batches])

    @property
    def _precision(self) -> torch.dtype | None:
        """bfloat16 needs no scaling of the gradients, so it is taken where it is fast."""
        half = half_type(self.hardware)
        if (
            half
            and self.device.type == "cuda"
            and torch.cuda.get_device_capability(self.device) >= (8, 0)
        ):
            return torch.bfloat16
        return half

    def _random(self, epoch: int, step: int = 0) -> np.random.Generator:
        return np.random.default_rng([self.settings.seed, epoch, step])

    def _loss(
        self, rows: np.ndarray, is_copy: np.ndarray, random: np.random.Generator
    ) -> torch.Tensor:
        torch.manual_seed(random.integers(2**31))  # for dropout
        batch = torch.from_numpy(self.inputs[rows]).to(self.device)
        if self.settings.is_full:
            how = self.settings.augmentation
            pairs = zip(batch, is_copy, strict=True)
            batch = torch.stack([augmented(picture, copy, how, random) for picture, copy in pairs])
        with (
            torch.autocast(self.device.type, self._precision) if self._precision else nullcontext()
        ):
            return cross_entropy(self.model(batch), torch.from_numpy(self.y[rows]).to(self.device))

    def _end_epoch(self, state: State, shown: int, validation: np.ndarray, task: str) -> None:
        curves = state.curves
        curves.train_loss.append(state.loss_sum / shown)
        state.step, state.loss_sum, epoch = 0, 0, len(curves.train_loss)
        line = f"{task}, epoch {epoch}: loss {curves.train_loss[-1]:.3f}"
        if len(validation):
            logits, truth = self.logits(validation), torch.from_numpy(self.y[validation])
            curves.validation_loss.append(_finite(cross_entropy(logits, truth).item()))
            curves.validation_accuracy.append((logits.argmax(1) == truth).float().mean().item())
            line += f"; validation loss {curves.validation_loss[-1]:.3f}"
            line += f", accuracy {curves.validation_accuracy[-1]:.1%}"
        logger.log(logging.INFO if self.settings.is_full else logging.DEBUG, "%s", line)
        if not (len(validation) and self.settings.patience):
            curves.kept_epoch = epoch
        elif np.argmin(curves.validation_loss) == epoch - 1:
            curves.kept_epoch = epoch
            state.best = {
                name: t.to("cpu", copy=True) for name, t in self.model.state_dict().items()
            }

    def _is_finished(self, curves: Curves) -> bool:
        epochs = len(curves.train_loss)
        return (
            epochs >= self.settings.epochs
            or 0 < self.settings.patience <= epochs - curves.kept_epoch
        )


def _finite(loss: float) -> float:
    if not math.isfinite(loss):
        raise NetError("the loss is no longer a number; train with a lower --rate")
    return loss


_PAPER = 255


def epoch_plan(
    rows: np.ndarray, y: np.ndarray, balance: bool, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return shuffled rows, with copies that make all classes equal, and which are the copies."""
    by_class = [rows[y[rows] == label] for label in np.unique(y[rows])] if balance else []
    largest = max(map(len, by_class), default=0)
    copies = [np.resize(random.permutation(own), largest - len(own)) for own in by_class]
    shown = np.concatenate([rows, *copies])
    order = random.permutation(len(shown))
    return shown[order], order >= len(rows)


def augmented(
    picture: torch.Tensor, is_copy: bool, how: Augmentation, random: np.random.Generator
) -> torch.Tensor:
    """Change one (height, width) picture of bytes. What moves into view is blank paper."""
    if how.copies_only and not is_copy:
        return picture
    spans = {"rotation": how.rotation, "scale": how.scale, "shift": how.shift, "shear": how.shear}
    kinds = [kind for kind, span in spans.items() if any(span)]
    if how.copies_only and kinds:
        kinds = [kinds[random.integers(len(kinds))]]
    drawn = {kind: _draw(span if kind in kinds else (0, 0), random) for kind, span in spans.items()}
    changed = transforms.affine(
        picture[None],
        angle=float(drawn["rotation"][0]),
        translate=(drawn["shift"] * picture.shape[::-1]).round().tolist(),
        scale=float(1 + drawn["scale"][0]),
        # Halved, since 45 degrees both ways at once would fold the page onto a line.
        shear=(drawn["shear"] / 2).tolist(),
        interpolation=InterpolationMode.BILINEAR,
        fill=[_PAPER],
    )[0]
    return changed.flip([axis for axis in (0, 1) if how.flips and random.random() < 0.5])


def _draw(span: Span, random: np.random.Generator) -> np.ndarray:
    return random.uniform(*span, size=2) * random.choice((-1, 1), size=2)

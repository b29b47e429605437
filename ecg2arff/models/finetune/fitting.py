"""Training on one split, and keeping what came of it, so that no split is trained twice."""

import logging
import time
from dataclasses import asdict, dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

import numpy as np
import torch

from ...errors import DataError
from ...evaluation.splitters import HoldOut, Split
from ...evaluation.study import Study
from ...extractors.nets.backbone import Backbone
from ...extractors.nets.devices import if_out_of_memory, in_full_precision, moved
from ...extractors.nets.loading import FrozenNet
from ...extractors.nets.published import Net
from ...files import cache_folder, fingerprint
from ...modelfiles.checkpoint import BACKBONE, HEAD_BIAS, HEAD_WEIGHT
from ...modelfiles.tensors import read_tensors, write_tensors
from ...runtime.cache import digest
from ...runtime.cache_size import note_read, note_use, note_written
from ...runtime.run import Run
from ...version import __version__
from .loop import Trainer
from .network import Head, Network
from .results import Curves, Fit
from .settings import TuneSettings

logger = logging.getLogger(__name__)

Weights = dict[str, np.ndarray]

_TIMINGS = 7
_PROBABILITIES = "probabilities"


def versions() -> dict[str, str]:
    return {"ecg2arff": __version__} | {n: version(n) for n in ("torch", "torchvision", "timm")}


@dataclass(frozen=True, eq=False)
class Fitter:
    """`inputs` has each of the study's sheets as a picture, or for a head as frozen features."""

    net: Net
    study: Study
    inputs: np.ndarray
    settings: TuneSettings
    run: Run

    @property
    def device(self) -> torch.device:
        return torch.device(self.run.hardware.device)

    @cached_property
    def key(self) -> str:
        """A digest of everything but the split that decides a fit."""
        data = digest(self.inputs, self.study.table.y, self.study.groups)
        classes = self.study.table.classes
        return fingerprint(
            data,
            [classes, self.study.splits_groups],
            self.net.recipe.key,
            asdict(self.settings),
            self.run.hardware.arithmetic,
            versions(),
        )

    def fit(self, split: Split, task: str, keep_weights: bool) -> tuple[Fit, Weights]:
        """Train on the split's training rows, and classify its test rows."""
        name = fingerprint(self.key, digest(split.train, split.test))
        finished, running = (
            cache_folder("tuning") / f"{name}.{end}" for end in ("done", "running")
        )
        note_use()
        for path in (finished, running):
            note_read(path)
        done = _read(finished)
        if done and (done[1] or not keep_weights):
            logger.info("%s is done already", task)
            return done
        with (
            if_out_of_memory(self.device, "use a smaller --batch-size"),
            in_full_precision(),
            torch.random.fork_rng([self.device] * (self.device.type == "cuda")),
        ):
            done = self._train(split, running, task, keep_weights)
        _write(*done, finished)
        running.unlink(missing_ok=True)
        note_written(finished.stat().st_size)
        return done

    def _train(
        self, split: Split, saved: Path, task: str, keep_weights: bool
    ) -> tuple[Fit, Weights]:
        settings = self.settings
        rows, validation = self._parted(np.sort(split.train), task)
        classes = len(self.study.table.classes)
        torch.manual_seed(settings.seed)
        model = (
            Network(self.net.recipe, classes, settings.dropout)
            if settings.is_full
            else Head(self.inputs[rows], classes, settings.dropout)
        )
        trainer = Trainer(model, self.inputs, self.study.table.y, settings, self.run.hardware)
        curves = trainer.train(rows, validation, saved, task, self.run.progress)
        probabilities = np.empty((0, classes))
        if len(split.test):
            probabilities = trainer.logits(split.test).double().softmax(1).numpy()
        weights = {}
        if keep_weights:
            weights = dict(zip((HEAD_WEIGHT, HEAD_BIAS), model.last_layer(), strict=True))
            weights |= {BACKBONE + name: t for name, t in model.backbone_tensors().items()}
        return Fit(
            probabilities, curves, self._seconds_an_image(trainer), str(self.device)
        ), weights

    def pooled(self, weights: Weights) -> np.ndarray:
        """Return every sheet's features under the net that has these weights."""
        if not self.settings.is_full:
            return self.inputs
        frozen = FrozenNet(self.net.recipe, {name: torch.tensor(t) for name, t in weights.items()})
        with if_out_of_memory(self.device, "choose another --device"):
            return Backbone(frozen, self.device).rows(self.inputs)

    def _parted(self, train: np.ndarray, task: str) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows to learn from, and those that decide when to stop."""
        if self.settings.validation:
            splitter = HoldOut(self.settings.validation, self.settings.seed)
            groups = None if self.study.splits_groups else self.study.groups[train]
            try:
                (split,) = splitter.splits(self.study.table.y[train], groups)
                return train[split.train], train[split.test]
            except DataError:
                logger.warning("%s has too few sheets to validate on, so it runs every epoch", task)
        return train, train[:0]

    def _seconds_an_image(self, trainer: Trainer) -> float:
        """Time the whole net on one prepared picture, whichever layers were trained."""
        recipe = self.net.recipe
        net = trainer.model if self.settings.is_full else moved(self.net.module(), self.device)
        picture, times = torch.zeros(1, recipe.height, recipe.width, dtype=torch.uint8), []
        for _ in range(_TIMINGS):
            started = time.perf_counter()
            with torch.no_grad():
                net.eval()(picture.to(self.device)).cpu()
            times.append(time.perf_counter() - started)
        return float(np.median(times))


def _write(fit: Fit, weights: Weights, path: Path) -> None:
    record = {"curves": asdict(fit.curves), "seconds": fit.seconds_an_image, "device": fit.device}
    write_tensors(path, {_PROBABILITIES: fit.probabilities, **weights}, record)


def _read(path: Path) -> tuple[Fit, Weights] | None:
    if not (stored := read_tensors(path)):
        return None
    tensors, record = stored
    probabilities = tensors.pop(_PROBABILITIES)
    return Fit(
        probabilities, Curves(**record["curves"]), record["seconds"], record["device"]
    ), tensors

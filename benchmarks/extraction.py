"""`extract` with its defaults, against batched loops in torch and in OpenVINO.

The loops only decode, resize and run the net. They use a GPU if there is one, as `extract` does.
"""

import importlib.util
import shutil
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image

from benchmarks.timing import Line, timed
from ecg2arff import extract
from ecg2arff.extractors.catalogue import extractor_named
from ecg2arff.extractors.nets.devices import with_device_chosen
from ecg2arff.extractors.options import NetOptions
from ecg2arff.runtime.run import Hardware

_BATCH = 8


def plain_loop(folder: Path, weights: str) -> np.ndarray:
    net = timm.create_model(weights, pretrained=True, num_classes=0).eval().to(_device())
    with torch.inference_mode():
        return np.vstack([net(b.to(_device())).cpu() for b in _batches(folder, net, map)])


def openvino_loop(folder: Path, weights: str) -> np.ndarray:
    import openvino

    net = timm.create_model(weights, pretrained=True, num_classes=0).eval()
    converted = openvino.convert_model(
        net, example_input=torch.zeros(1, 3, 224, 224), input=[-1, 3, 224, 224]
    )
    compiled = openvino.compile_model(converted, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    with ThreadPoolExecutor() as pool:
        return np.vstack([compiled(batch.numpy())[0] for batch in _batches(folder, net, pool.map)])


def _batches(folder: Path, net: torch.nn.Module, each: Callable) -> Iterator[torch.Tensor]:
    def page(path: Path) -> np.ndarray:
        return np.asarray(
            Image.open(path).convert("L").resize((224, 224), Image.Resampling.BILINEAR)
        )

    mean, std = (torch.tensor(net.pretrained_cfg[key]).view(3, 1, 1) for key in ("mean", "std"))
    paths = sorted(folder.iterdir())
    for start in range(0, len(paths), _BATCH):
        pages = torch.tensor(np.stack(list(each(page, paths[start : start + _BATCH]))))
        yield (pages[:, None] / 255 - mean) / std


def ours(folder: Path, net: str, precision: str = "auto") -> np.ndarray:
    return np.array(extract(folder, net, precision=precision).X)


def lines(images: Path, sheets: int) -> Iterator[Line]:
    paths = sorted(images.rglob("*.jpg"))
    paths = paths[:: max(1, len(paths) // sheets)][:sheets]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "sheets")
        folder.mkdir()
        for number, path in enumerate(paths):
            shutil.copy(path, folder / f"{number:05d}.jpg")
        for net in ("vgg16", "resnet50"):
            weights, cache = (
                extractor_named(net, NetOptions()).recipe.weights,
                str(Path(scratch, "cache")),
            )
            timm.create_model(weights, pretrained=True)  # so that no download is timed
            usual, _ = timed(plain_loop, folder, weights)
            yield Line(f"{net}, {len(paths)} sheets on {_device()}: plain loop", usual)
            jobs = {
                "extract": partial(timed, ours, folder, net),
                "extract --precision half": partial(timed, ours, folder, net, "half"),
                "extract, after another net": partial(timed, ours, folder, net, cache=cache),
                "extract, again": partial(timed, ours, folder, net, cache=cache),
            }
            shutil.rmtree(cache, ignore_errors=True)
            timed(ours, folder, "resnet18.tv_in1k", cache=cache)
            if importlib.util.find_spec("openvino"):
                jobs["OpenVINO loop"] = partial(timed, openvino_loop, folder, weights)
            for name, job in jobs.items():
                seconds, _ = job()
                yield Line(f"  {name}", seconds, f"{usual / seconds:.2f}x")


def _device() -> torch.device:
    return torch.device(with_device_chosen(Hardware()).device)

"""`extract --view page` against a plain loop of Pillow and eager timm, on a GPU if there is one."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.timing import Line, timed
from ecg2arff import extract
from ecg2arff.extractors.catalogue import NetOptions
from ecg2arff.extractors.nets.devices import with_device_chosen
from ecg2arff.runtime.run import Hardware


def plain_loop(folder: Path, weights: str) -> np.ndarray:
    device = _device()
    net = timm.create_model(weights, pretrained=True, num_classes=0).eval().to(device)
    mean, std = (torch.tensor(net.pretrained_cfg[key]).view(3, 1, 1) for key in ("mean", "std"))
    rows = []
    for path in sorted(folder.iterdir()):
        page = Image.open(path).convert("L").resize((224, 224), Image.Resampling.BILINEAR)
        picture = (torch.tensor(np.asarray(page)) / 255 - mean) / std
        with torch.inference_mode():
            rows.append(net(picture[None].to(device))[0].cpu().numpy())
    return np.array(rows)


def ours(folder: Path, net: str) -> np.ndarray:
    return np.array(extract(folder, net, view="page").X)


def multiply_rate() -> float:
    """Return the best float32 operations a second of a large matrix product."""
    matrix, seconds = (
        torch.rand(4096, 4096, device=_device()),
        [],
    )
    # torch's usual library is far below oneDNN, which runs the convolutions, on some processors.
    has_onednn = matrix.is_cpu and torch.backends.mkldnn.is_available()
    for layout in [matrix, matrix.to_mkldnn()] if has_onednn else [matrix]:
        for _ in range(4):
            started = time.perf_counter()
            torch.nn.functional.linear(layout, layout).to_dense()[0, 0].item()
            seconds.append(time.perf_counter() - started)
    return 2 * 4096**3 / min(seconds)


def operations(weights: str) -> int:
    with FlopCounterMode(display=False) as counter, torch.device("meta"):
        timm.create_model(weights, num_classes=0).eval()(torch.zeros(1, 3, 224, 224))
    return counter.get_total_flops()


def lines(images: Path, sheets: int) -> Iterator[Line]:
    paths, rate = sorted(images.rglob("*.jpg")), multiply_rate()
    paths = paths[:: max(1, len(paths) // sheets)][:sheets]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "sheets")
        folder.mkdir()
        for number, path in enumerate(paths):
            shutil.copy(path, folder / f"{number:05d}.jpg")
        for net in ("vgg16", "resnet50"):
            weights, cache = NetOptions("page").extractor(net).recipe.weights, Path(scratch, net)
            timm.create_model(weights, pretrained=True)  # so that no download is timed
            usual, expected = timed(plain_loop, folder, weights)
            yield Line(f"{net}, {len(paths)} sheets on {_device()}: plain loop", usual)
            for stage in ("new sheets", "grids known", "fully cached"):
                if stage == "grids known":
                    for kind in (*cache.glob("features*"), *cache.glob("inputs*")):
                        shutil.rmtree(kind)
                seconds, rows = timed(ours, folder, net, cache=str(cache))
                cosine = torch.cosine_similarity(torch.tensor(rows), torch.tensor(expected)).min()
                share = operations(weights) * len(paths) / seconds / rate
                used = f", {share:.0%} of {rate / 1e9:,.0f} GFLOP/s" * (stage != "fully cached")
                yield Line(
                    f"  extract, {stage}",
                    seconds,
                    f"{usual / seconds:.2f}x",
                    f"cosine {cosine:.6f}{used}",
                )


def _device() -> torch.device:
    return torch.device(with_device_chosen(Hardware()).device)

"""Train the net that tells an upright sheet from a turned one.

    python scripts/train_upright.py PTBXL_FOLDER KHAN_FOLDER

The first folder holds PTB-XL's 500 Hz records (Wagner et al. 2020, PhysioNet, CC BY 4.0), which are
drawn in many layouts, pens and scales. The second holds the sheets of Khan, Hussain and Malik
(doi:10.1016/j.dib.2021.106762, CC BY 4.0), of which every fourth takes part.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import safetensors.numpy
import torch
from torch import nn

from ecg2arff.recordings.picture_files import load_image
from ecg2arff.runtime.memory import reuse_freed_memory
from ecg2arff.sheets.trace import upright
from ecg2arff.sheets.trace.ink import cut_out, lift_ink
from ecg2arff.sheets.trace.lifting import find_area
from ecg2arff.signals.signal import LEADS

SHEETS, STEPS, BATCH, CROP = 6_000, 7_000, 16, (144, 200)
REAL_WEIGHT = 4  # drawn sheets that a real one counts as
LAYOUTS = ((3, 4, 1), (3, 4, 1), (3, 4, 0), (3, 4, 3), (6, 2, 0), (6, 2, 1), (12, 1, 0))
FONTS = (cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_DUPLEX, cv2.FONT_HERSHEY_COMPLEX)
SIZE, SUBPIXELS = 1280, 3


def draw(signal: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Return what the trace view would make of a sheet of these (sample, lead) millivolts."""
    rows, columns, strips = LAYOUTS[random.integers(len(LAYOUTS))]
    mm, height = random.uniform(4, 4.8), int(SIZE * random.uniform(0.4, 0.72))
    spacing, pen = height / (rows + strips), int(random.integers(1, 4))
    gain = 10 * mm * random.choice([0.5, 1, 1, 1]) * random.uniform(0.8, 1.3)
    ink, start = np.zeros((height, SIZE), np.uint8), random.uniform(0.3, 1) * (SIZE - 254 * mm)
    pulse_x = random.choice([start - 9 * mm, start - 9 * mm, start + 252 * mm, -100])
    pulse = np.array([(0, 0), (1, 0), (1, 1), (5, 1), (5, 0), (6, 0)]) * (
        random.uniform(0.4, 1.3) * mm,
        -gain,
    )
    name_offset = (
        random.uniform(0, 3) * mm,
        random.choice([-1, -1, 1]) * random.uniform(2, 9) * mm,
    )
    font, font_size = FONTS[random.integers(len(FONTS))], random.uniform(0.4, 0.8)
    has_names, tick = random.random() < 0.8, random.choice([0, 0, 3 * mm, spacing / 2])
    if pulse_x > 0 and random.random() < 0.3:  # so that odd beats never outweigh a pulse
        signal = -signal[:: random.choice([1, -1])]

    def line(points: np.ndarray) -> None:
        fine = np.rint(points * 2**SUBPIXELS).astype(np.int32)
        cv2.polylines(ink, [fine], False, (255,), pen, cv2.LINE_AA, SUBPIXELS)

    for row in range(rows + strips):
        baseline = (row + 0.55) * spacing
        line(pulse + np.array([pulse_x, baseline]))
        parts = np.array_split(np.arange(0, len(signal), 2), columns if row < rows else 1)
        for column, samples in enumerate(parts):
            lead = column * rows + row if row < rows else (1, 6, 10)[row - rows]
            x, values = start + samples / len(signal) * 250 * mm, signal[samples, lead]
            line(np.column_stack([x, baseline - gain * (values - np.median(values))]))
            if column:
                line(np.array([(x[0], baseline - tick), (x[0], baseline + tick)]))
            if has_names:
                place = (int(x[0] + name_offset[0]), int(baseline + name_offset[1] + 2 * mm))
                cv2.putText(ink, LEADS[lead], place, font, font_size, (255,), min(pen, 2))
    if random.random() < 0.3:  # specks of grid, and a pen that skips
        ink = cv2.max(ink, cv2.dilate((random.random(ink.shape) < 0.002) * np.uint8(160), None))
    if random.random() < 0.3:
        ink = (ink * cv2.resize(random.random((90, 160)), ink.shape[::-1])).astype(np.uint8)
    tilt = cv2.getRotationMatrix2D((SIZE / 2, height / 2), random.normal(0, 0.7), 1)
    return 255 - cv2.warpAffine(ink, tilt, ink.shape[::-1])


def real_trace(path: Path) -> np.ndarray:
    sheet = load_image(path.read_bytes())
    area = find_area(np.asarray(sheet.convert("L")))
    return lift_ink(cut_out(np.asarray(sheet), area), area)


def cropped(ink: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Many crops touch a side, where the pulses are."""
    top = random.integers(len(ink) - CROP[0] + 1)
    left = int(np.clip(random.uniform(-0.3, 1.2), 0, 1) * (ink.shape[1] - CROP[1]))
    return ink[top : top + CROP[0], left : left + CROP[1]]


class MeanAndMax(nn.Module):
    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        return torch.cat([maps.mean(dim=(2, 3)), maps.amax(dim=(2, 3))], dim=1)


def train(sheets: list[np.ndarray], random: np.random.Generator) -> dict[str, np.ndarray]:
    inputs = (1, *(maps for maps, _, _ in upright.LAYERS))
    layers = [
        nn.Conv2d(before, *layer) for before, layer in zip(inputs, upright.LAYERS, strict=False)
    ]
    norms = [nn.BatchNorm2d(layer.out_channels) for layer in layers]
    score = nn.Linear(2 * inputs[-1], 1, bias=False)
    blocks = (part for pair in zip(layers, norms, strict=True) for part in (*pair, nn.ReLU()))
    net = nn.Sequential(*blocks, MeanAndMax(), score)
    net.to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(net.parameters(), weight_decay=0.02)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-2, STEPS)
    for _ in range(STEPS):
        chosen = [sheets[index] for index in random.integers(len(sheets), size=BATCH)]
        lying = [np.rot90(ink, random.choice([1, 3])) for ink in chosen[: BATCH // 4]]
        crops = torch.tensor(np.array([cropped(ink, random) for ink in chosen + lying]))[:, None]
        scores = net(torch.cat([crops[:BATCH].flip(2, 3), crops]).float())
        inverted, right, sideways = scores.split(BATCH)
        optimizer.zero_grad()
        errors = inverted - right, sideways - right.T
        torch.stack([nn.functional.softplus(error).mean() for error in errors]).sum().backward()
        optimizer.step()
        schedule.step()
    net.eval()
    weights = {"score": score.weight[0]}
    for index, fused in enumerate(map(nn.utils.fuse_conv_bn_eval, layers, norms)):
        weights |= {f"{index}.weight": fused.weight, f"{index}.bias": fused.bias}
    return {name: tensor.contiguous().numpy(force=True) for name, tensor in weights.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description="Train the net that finds turned sheets.")
    parser.add_argument("ptbxl", type=Path)
    parser.add_argument("khan", type=Path)
    folders = parser.parse_args()
    records, random = sorted(folders.ptbxl.rglob("*_hr.dat")), np.random.default_rng(1)
    torch.manual_seed(1)
    reuse_freed_memory()
    signals = (
        np.fromfile(path, "<i2").reshape(-1, len(LEADS)) / 1000
        for path in (records[index % len(records)] for index in range(SHEETS))
    )
    sheets = [upright.net_input(draw(signal, random)).astype(np.float16) for signal in signals]
    real = map(real_trace, sorted(folders.khan.rglob("*.jpg"))[1::4])
    sheets += [upright.net_input(trace).astype(np.float16) for trace in real] * REAL_WEIGHT
    path = Path(upright.__file__).parent / "weights" / upright.WEIGHTS
    safetensors.numpy.save_file(train(sheets, random), path)
    print(f"Wrote {path}")


if __name__ == "__main__":
    main()

"""Train the net that finds the traces on a sheet.

    python -m scripts.train_ink PTBXL_FOLDER PTBXL_CSV

It sees only drawn sheets, of the design half of PTB-XL's patients (Wagner et al. 2020, PhysioNet,
CC BY 4.0).
"""

import argparse
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from benchmarks.signals import DESIGN, part_of, read_table, signals_in
from ecg2arff.digitiser import ink_net
from ecg2arff.digitiser.maps import CELL, Maps
from scripts.varied_sheets import HEIGHT, WIDTH, drawn_part

BATCH, CROP = 12, (160, 224)
POOL, STEPS_A_PART = 2500, 6  # the oldest drawing makes way for a new one this often
WEIGHTS_OF_MAPS = (1, 4, 1, 1)
random = np.random.default_rng(1)


def cropped(shown: np.ndarray, truth: Maps) -> list[np.ndarray]:
    """Half the crops lie across a border or a pulse, which are rare and hard."""
    top, left = (
        int(random.integers((whole - part) // CELL + 1))
        for whole, part in zip((HEIGHT, WIDTH), CROP, strict=True)
    )
    rare = np.flatnonzero(truth.pulses.any(axis=0) | truth.borders[:, ::CELL].any(axis=0))
    if len(rare) and random.random() < 0.5:
        left = int(
            np.clip(
                random.choice(rare) - random.integers(6, CROP[1] // CELL - 6),
                0,
                (WIDTH - CROP[1]) // CELL,
            )
        )
    cells = slice(top, top + CROP[0] // CELL), slice(left, left + CROP[1] // CELL)
    y, x = (slice(one.start * CELL, one.stop * CELL) for one in cells)
    return [
        shown[y, x],
        truth.lines[y, x],
        truth.points[y, x],
        truth.borders[cells[0], x],
        truth.pulses[cells],
    ]


def misplacement(odds: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
    """How far the middle of the heat lies from each true point, in pixels."""
    crop, y, x = (one[:, None] for one in torch.where(truth > 0.9))
    offsets = torch.arange(-6, 7)
    near = crop, (y + offsets).clip(0, CROP[0] - 1), x
    found, wanted = (
        (h * offsets).sum(1) / (h.sum(1) + 0.05) for h in (odds[near].sigmoid(), truth[near])
    )
    return nn.functional.smooth_l1_loss(found, wanted, reduction="sum", beta=0.3) / truth.numel()


def folded(net: ink_net.InkNet) -> dict[str, torch.Tensor]:
    plain = ink_net.InkNet()
    plain.odds = net.odds
    for name, block in net.eval().named_children():
        for at in range(0, len(block) if isinstance(block, nn.Sequential) else 0, 3):
            plain.get_submodule(name)[at] = nn.utils.fuse_conv_bn_eval(block[at], block[at + 1])
    return {name: value.contiguous() for name, value in plain.state_dict().items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ptbxl", type=Path)
    parser.add_argument("table", type=Path)
    parser.add_argument("--steps", type=int, default=30_000)
    parser.add_argument(
        "-o", type=Path, default=Path(ink_net.__file__).parent / "weights" / ink_net.WEIGHTS
    )
    given = parser.parse_args()
    lines = read_table(given.table)
    signals = [
        np.nan_to_num(s.mv)
        for name, s in signals_in(given.ptbxl)
        if part_of(lines[name]["patient"]) == DESIGN
    ]

    def drawn() -> tuple[np.ndarray, Maps]:
        return drawn_part(signals[random.integers(len(signals))], random)

    torch.manual_seed(1)
    net = ink_net.InkNet(normalised=True).to(memory_format=torch.channels_last)
    pool = [drawn() for _ in range(100)]
    nn.init.constant_(net.odds.bias, -4)
    optimizer = torch.optim.AdamW(net.parameters(), weight_decay=0.02)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, 5e-3, total_steps=given.steps, pct_start=0.03
    )
    losses = []
    for step in range(1, given.steps + 1):
        if step % STEPS_A_PART == 0:
            pool = [*pool[1 - POOL :], drawn()]
        crops = (cropped(*pool[at]) for at in random.integers(len(pool), size=BATCH))
        shown, *truths = (torch.from_numpy(np.stack(one)) / 255 for one in zip(*crops, strict=True))
        with torch.autocast("cpu"):
            odds = net.train()(shown.permute(0, 3, 1, 2))
        parts = [
            w * cross_entropy(o.float(), t)
            for w, o, t in zip(WEIGHTS_OF_MAPS, odds, truths, strict=True)
        ]
        parts.append(2 * misplacement(odds[1].float(), truths[1]))
        optimizer.zero_grad()
        torch.stack(parts).sum().backward()
        nn.utils.clip_grad_norm_(net.parameters(), 0.5)
        optimizer.step()
        schedule.step()
        losses.append([part.item() for part in parts])
        if step % 1000 == 0 or step == given.steps:
            print(f"Step {step}:", np.mean(losses[-1000:], axis=0).round(4), flush=True)
            safetensors.torch.save_file(folded(net), given.o)


if __name__ == "__main__":
    main()

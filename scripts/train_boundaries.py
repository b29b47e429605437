"""Train the net that finds the boundaries of a median beat's waves.

    python -m scripts.train_boundaries LUDB_FOLDER CHAPMAN_FOLDER CHAPMAN_CSV

It learns from the design half of two sets. LUDB (Kalyakulina et al. 2020, PhysioNet, ODC-By) has
cardiologists' marks. Chapman-Shaoxing (Zheng et al. 2020, PhysioNet, CC BY 4.0) has the machine's
QRS and QT, and physicians' rhythms, which tell whether P is present. Two further sources widen the
range to fast, slow and blocked hearts: made-up waves, and LUDB's own waves at made-up times.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy
import torch
from scipy.ndimage import gaussian_filter1d
from torch import nn

from benchmarks.signals import DESIGN, degraded, ludb_marks, part_of, read_table, signals_in
from ecg2arff.extractors.clinical import boundaries
from ecg2arff.extractors.clinical.boundaries import DILATIONS, KERNEL, LEAD_MAPS, MAPS
from ecg2arff.extractors.clinical.median import MIDDLE, SPAN, median_beat, neighbours
from ecg2arff.extractors.clinical.smoothing import equalised, lowpassed
from ecg2arff.signals.beats import MS, find_beats, known_median
from ecg2arff.signals.signal import LEADS, RATE, SAMPLES, Signal

STEPS, BATCH_BY_SOURCE = 7000, (10, 14, 4, 6)
VARIANTS: list[tuple[Any, ...]] = [
    ("12x1", 0, 500), ("12x1", 25, 500), ("12x1", 35, 100, True), ("3x4", 25, 500),
    ("3x4", 25, 500, True), ("3x4+0", 40, 500), ("6x2", 100, 500), ("6x2", 20, 500),
]  # fmt: skip
UNKNOWN = np.full(5, np.nan)
TIME = np.arange(SAMPLES) / RATE
random = np.random.default_rng(1)


class Example(NamedTuple):
    """`marks` and `spans` (QRS and QT) are in samples, and NaN where unknown."""

    median: np.ndarray
    marks: np.ndarray
    spans: np.ndarray
    has_p: float
    neighbours: np.ndarray


class Timing(NamedTuple):
    """A made-up rhythm, in seconds. `atrial` has the onsets of P, and `starts` those of the QRS."""

    starts: np.ndarray
    atrial: np.ndarray
    p: float
    pr: float
    qrs: float
    qt: float
    has_p: bool


def examples(
    signal: Signal, marks: np.ndarray, spans: list[float], has_p: float, count: int = len(VARIANTS)
) -> list[Example]:
    """Return one for each of some variants. `marks` has seconds, as (lead, beat, mark)."""
    made = []
    for variant in np.sort(random.permutation(len(VARIANTS))[:count]):
        beats = find_beats(degraded(Signal(np.nan_to_num(signal.mv)), *VARIANTS[variant]))
        if not beats.is_usual.any():
            continue
        samples, times = marks * 1000 / MS, beats.times[beats.is_usual]
        middles = np.nan_to_num(samples[..., 2:4].mean(axis=2))
        nearest = times[np.abs(middles[..., None] - times).argmin(axis=2)]
        offsets = np.where(
            (np.abs(middles - nearest) < 20)[..., None], samples - nearest[..., None], np.nan
        )
        places = MIDDLE + known_median(known_median(offsets, axis=1), axis=0)
        places[:2] = places[:2] if has_p else np.nan
        median = equalised(lowpassed(median_beat(beats)))
        if np.isfinite(median).any():
            made.append(Example(median, places, np.divide(spans, MS), has_p, neighbours(beats)))
    return made


def from_ludb(folder: Path) -> Iterator[list[Example]]:
    for name, signal in signals_in(folder):
        if part_of(name) == DESIGN:
            marks = ludb_marks(folder / name)
            share = np.isfinite(marks[..., 0]).sum() / np.isfinite(marks[..., 2]).sum()
            yield examples(signal, marks, [np.nan] * 2, float(share > 0.3))


def from_chapman(folder: Path, table: Path) -> Iterator[list[Example]]:
    lines = read_table(table)
    for name, signal in signals_in(folder):
        if part_of(name) == DESIGN:
            line = lines[name]
            has_p = float(line["rhythm"] != "fibrillation") if line["rhythm"] else np.nan
            spans = [float(line["qrs_ms"]), float(line["qt_ms"])]
            yield examples(signal, UNKNOWN[None, None], spans, has_p, 5)


def made_up_timing(qrs: float) -> Timing:
    rates = ((25, 50), (50, 110), (110, 180), (180, 300))[
        random.choice(4, p=[0.15, 0.5, 0.2, 0.15])
    ]
    rr, p = max(60 / random.uniform(*rates), qrs + 0.1), random.uniform(0.07, 0.13)
    qt = random.uniform(0.33, 0.52) * rr**0.4 + max(0, qrs - 0.1)
    qt = max(min(qt, random.uniform(0.58, 0.7), rr - random.uniform(0, 0.06)), qrs + 0.09)
    longest_pr = min(random.choice([0.26, 0.48]), rr - qt + 0.03)
    has_p = longest_pr > p + 0.02 and random.random() < 0.75
    pr = random.uniform(p + 0.01, longest_pr) if has_p else np.nan
    unevenness = 0.01 if has_p else random.choice([0.01, 0.1])
    starts = np.cumsum(rr * random.lognormal(0, unevenness, 60)) - random.uniform(0, rr)
    starts = starts[starts < TIME[-1]]
    atrial = starts - pr if has_p else starts[:0]
    if not has_p and random.random() < 0.4:  # complete block
        atrial = np.arange(random.random(), TIME[-1], random.uniform(0.55, 1))
    return Timing(starts, atrial, p, pr, qrs, qt, has_p)


def made_up_examples(mv: np.ndarray, timing: Timing) -> list[Example]:
    starts, _, p, pr, qrs, qt, has_p = timing
    since = TIME - starts[:, None]

    def furthest(start: float, stop: float) -> np.ndarray:
        wave = mv[:, (since[1] > start) & (since[1] < stop)]
        return wave.max(axis=1) + wave.min(axis=1)

    if random.random() < 0.4:  # a U wave
        phase = ((since - qt + random.uniform(0, 0.03)) / random.uniform(0.12, 0.22)).clip(0, 1)
        heights = random.uniform(0.04, 0.15) * furthest((qrs + qt) / 2, qt)
        mv = mv + np.outer(heights, (np.sin(np.pi * phase) ** 2).sum(axis=0))
    delta = pr - p - random.uniform(0, 0.02)
    if qrs < 0.125 and 0.02 < delta < 0.075 and random.random() < 0.75:  # pre-excitation
        slur = np.interp(since, [-delta, 0.3 * qrs, 0.6 * qrs], [0, 1, 0]).sum(axis=0)
        mv = mv + np.outer(random.uniform(0.25, 0.6) * furthest(0, qrs), slur)
    else:
        delta = 0
    if random.random() < 0.3:  # a raised or depressed ST segment, as in infarction
        corners = [random.uniform(0.5, 0.85) * qrs, qrs, qrs + 0.6 * (qt - qrs), qt]
        shift = np.interp(since, corners, [0, 1, random.uniform(0.6, 1.6), 0])
        mv = mv + np.outer(random.normal(0, random.uniform(0.1, 0.5), len(mv)), shift.sum(axis=0))
    mv = mv + random.normal(0, random.uniform(0.001, 0.02), mv.shape)
    marks = starts[None, :, None] + [-pr, p - pr, -delta, qrs, qt]
    return examples(Signal(mv.astype(np.float32)), marks, [np.nan] * 2, float(has_p), 2)


def made_up() -> list[Example]:
    timing = made_up_timing(random.choice([random.uniform(0.06, 0.12), random.uniform(0.1, 0.21)]))
    starts, atrial, p, _, qrs, qt, _ = timing
    shape = random.integers(3)

    def wave(onsets: np.ndarray, width: float, heights: np.ndarray) -> np.ndarray:
        phase = ((TIME - onsets[:, None]) / width).clip(0, 1)
        bump = (np.sin(np.pi * phase), np.sin(np.pi * phase) ** 2, 1 - abs(2 * phase - 1))[shape]
        return np.outer(heights, bump.sum(axis=0))

    sizes = np.array([random.uniform(0.05, 0.14), 0.15, 0.9, 0.4, random.uniform(0.1, 0.4)])
    p_mv, q_mv, r_mv, s_mv, t_mv = random.normal(0, sizes[:, None], (5, len(LEADS)))
    (q, s), t = random.uniform(0.15, 0.3, 2) * qrs, random.uniform(0.5, 0.9) * (qt - qrs)
    mv = wave(starts, q * 1.3, q_mv) + wave(starts + qrs - s * 1.3, s * 1.3, s_mv)
    if qrs > 0.12 and random.random() < 0.5:  # one broad swing, and a T that opposes it
        mv = 0.5 * mv + wave(starts, qrs, r_mv) + wave(starts + qrs, qt - qrs, -0.3 * r_mv)
    else:
        mv += wave(starts + q * 0.7, qrs - 0.7 * (q + s), r_mv)
    mv += wave(starts + qt - t, t, t_mv) + wave(atrial, p, p_mv)
    return made_up_examples(mv, timing)


def rearranged(real: Example) -> list[Example]:
    """Lay a marked beat's own waves at made-up times."""
    p_onset, p_end, onset, end, t_end = real.marks
    timing = made_up_timing(min((end - onset) * MS / 1000 * random.uniform(0.85, 1.3), 0.21))

    def laid(marks: list[float], times: list[float], starts: np.ndarray) -> np.ndarray:
        margin = 0.016
        places = [marks[0] - margin * 1000 / MS, *marks, marks[-1] + margin * 1000 / MS]
        since = np.arange(-margin, times[-1] + margin, 1 / RATE)
        source = np.interp(since, [-margin, *times, times[-1] + margin], places)
        waves = np.array([np.interp(source, np.arange(SPAN), lead) for lead in real.median])
        waves -= np.linspace(waves[:, 0], waves[:, -1], len(since), axis=1)
        return np.array([sum(np.interp(TIME - at, since, one) for at in starts) for one in waves])

    mv = laid([onset, end, t_end], [0, timing.qrs, timing.qt], timing.starts)
    if not real.has_p:
        return made_up_examples(mv, timing._replace(has_p=False))
    if len(timing.atrial):
        mv += laid([p_onset, p_end], [0, timing.p], timing.atrial)
    return made_up_examples(mv, timing)


def varied(example: Example, stretch: float) -> Example:
    """Eight leads are drawn, or a few, each at any gain and sign and with some noise."""
    shift, places = random.normal(0, random.choice([2, 7], p=[0.8, 0.2])), np.arange(SPAN)
    known = example.median[np.isfinite(example.median[:, 0])]
    leads = known[random.permutation(len(known))[np.arange(8) % len(known)]]
    if random.random() < 0.1:
        leads = leads[np.arange(8) % random.integers(1, 4)]
    leads = (
        leads * random.choice([-1, 1], (8, 1), p=[0.25, 0.75]) * random.lognormal(0, 0.25, (8, 1))
    )
    leads *= random.lognormal(0, 0.3)
    leads += gaussian_filter1d(random.normal(0, random.exponential(0.008), leads.shape), 2)
    source = (places - MIDDLE - shift) / stretch + MIDDLE
    return Example(
        np.array([np.interp(source, places, lead) for lead in leads]),
        (example.marks - MIDDLE) * stretch + MIDDLE + shift,
        example.spans * stretch,
        example.has_p,
        example.neighbours * stretch,
    )


class Net(nn.Module):
    def __init__(self) -> None:
        super().__init__()

        def convolution(given: int, made: int, dilation: int) -> nn.Module:
            return nn.Conv1d(given, made, KERNEL, padding="same", dilation=dilation)

        self.lead0, self.lead1 = convolution(2, LEAD_MAPS, 1), convolution(LEAD_MAPS, LEAD_MAPS, 2)
        self.joined = nn.Conv1d(2 * LEAD_MAPS + 4, MAPS, 1)
        for layer, dilation in enumerate(DILATIONS):
            self.add_module(f"beat{layer}", convolution(MAPS, MAPS, dilation))
        self.marks, self.presence = nn.Conv1d(MAPS, 5, 1, bias=False), nn.Linear(MAPS, 1)

    def forward(
        self, leads: torch.Tensor, clock: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        maps = (
            self.lead1(self.lead0(leads.flatten(0, 1).mT).relu())
            .relu()
            .unflatten(0, leads.shape[:2])
        )
        maps = self.joined(torch.cat([maps.mean(1), maps.amax(1), clock.mT], 1)).relu()
        for layer in range(len(DILATIONS)):
            maps = maps + self.get_submodule(f"beat{layer}")(maps).relu()
        shares = self.marks(maps).softmax(2)
        return shares, self.presence((shares[:, :1] * maps).sum(2))[:, 0]

    def arrays(self) -> dict[str, np.ndarray]:
        """Weights go from (out, in, tap) to (tap and in, out)."""
        return {
            name: np.ascontiguousarray(
                value.numpy().T.reshape(-1, len(value)) if value.ndim > 1 else value
            )
            for name, value in self.state_dict().items()
        }


def loss_of(net: Net, batch: list[Example]) -> torch.Tensor:
    """The batch holds pairs: two variants of one record, which must agree."""
    medians, *truths, gaps = map(np.array, zip(*batch, strict=True))
    marks, spans, has_p = (torch.tensor(one, dtype=torch.float32) for one in truths)
    clocks = np.array([boundaries.clock(one) for one in gaps])
    shares, odds = net(torch.tensor(boundaries.net_input(medians)), torch.tensor(clocks))
    places = torch.arange(SPAN)
    found = shares @ places.float()
    leeway = torch.tensor([2, 2.5, 1, 1.2, 3])

    def mean_known(errors: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
        return errors[truth.isfinite()].mean()

    wanted = (-0.5 * ((places - marks.nan_to_num()[..., None]) / leeway[:, None]) ** 2).softmax(2)
    loss = mean_known(-(wanted * (shares + 1e-9).log()).sum(2), marks)
    widths = (found[:, [0, 1, 3, 4]] - found[:, [2]]) / leeway[[0, 1, 3, 4]]
    off = nn.functional.smooth_l1_loss(
        widths[:, 2:], spans.nan_to_num() / leeway[3:], reduction="none"
    )
    unequal = (widths[::2] - widths[1::2]).abs()
    unequal = torch.cat([unequal[:, :2] * (has_p[::2, None] == 1), unequal[:, 2:]], 1)
    doubt = nn.functional.binary_cross_entropy_with_logits(
        odds, 0.02 + 0.96 * has_p.nan_to_num(), reduction="none"
    )
    return loss + 0.4 * mean_known(off, spans) + 0.3 * unequal.mean() + mean_known(doubt, has_p)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("ludb", "chapman", "table"):
        parser.add_argument(name, type=Path)
    given = parser.parse_args()
    torch.manual_seed(1)
    ludb = list(from_ludb(given.ludb))
    whole = [one for one, *_ in ludb if np.isfinite(one.marks[0 if one.has_p else 2 :]).all()]
    sources = [
        ludb,
        list(from_chapman(given.chapman, given.table)),
        [made_up() for _ in range(700)],
        [rearranged(one) for one in whole * 9],
    ]
    sources = [[variants for variants in records if len(variants) > 1] for records in sources]
    net = Net()
    optimizer = torch.optim.AdamW(net.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, 5e-3, total_steps=STEPS, pct_start=0.1
    )
    for step in range(STEPS):
        batch = []
        for records, size in zip(sources, BATCH_BY_SOURCE, strict=True):
            for record in random.integers(len(records), size=size // 2):
                variants, stretch = records[record], random.lognormal(0, 0.07)
                pair = random.permutation(len(variants))[:2]
                batch += [varied(variants[one], stretch) for one in pair]
        optimizer.zero_grad()
        (loss := loss_of(net, batch)).backward()
        nn.utils.clip_grad_norm_(net.parameters(), 2)
        optimizer.step()
        schedule.step()
        if step % 500 == 0:
            print(f"Step {step}: loss {loss.item():.2f}", flush=True)
    safetensors.numpy.save_file(
        net.arrays(), Path(boundaries.__file__).parent / "weights" / boundaries.WEIGHTS
    )


if __name__ == "__main__":
    main()

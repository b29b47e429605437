"""How well `--net clinical` measures, how little it depends on the recording's form, and its time.

    python -m benchmarks.clinical SIGNALS_FOLDER TABLES_FOLDER

The first folder has ptbxl/, ptbxl-all/, chapman/ and ludb/, and the second ptbxl.csv,
ptbxl-all.csv.gz and chapman.csv. Name sections after the folders to run only those.
"""

import argparse
import time
import warnings
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import wfdb
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import QuantileTransformer
from threadpoolctl import threadpool_limits

import ecg2arff
from ecg2arff.extractors.clinical.deflections import LEAST_WAVE_MV
from ecg2arff.extractors.clinical.measurements import Analysis
from ecg2arff.extractors.clinical.median import MIDDLE
from ecg2arff.signals.beats import STEP, known_median
from ecg2arff.signals.signal import LEADS, RATE, SAMPLES, Signal, StoredLead

from .signals import PARTS, REST, degraded, ludb_marks, part_of, signals_in

TOLERANCES = {"heart_rate_bpm": 2, "qrs_ms": 12, "qt_ms": 25, "qrs_axis_deg": 15}
LUDB_SPANS = {"pr_ms": (0, 2), "qrs_ms": (2, 3), "qt_ms": (2, 4)}
SUPERCLASSES = ("NORM", "MI", "STTC", "CD", "HYP")
RARE = ("PACE", "3AVB", "2AVB", "1AVB", "AFLT", "PSVT", "WPW", "CLBBB")
FORMS: dict[str, dict[str, Any]] = {
    "100 Hz": {"rate": 100},
    "3x4": {"layout": "3x4"},
    "6x2": {"layout": "6x2"},
    "25 Hz filter": {"lowpass_hz": 25},
    "25 Hz filter, one way": {"lowpass_hz": 25, "is_causal": True},
}


def measured(signals: dict[str, Signal], is_smoothed: bool = False) -> pd.DataFrame:
    rows = {name: Analysis.of(one, is_smoothed).measurements() for name, one in signals.items()}
    return pd.DataFrame(rows).T


def by_part(folder: Path) -> dict[str, pd.DataFrame]:
    found = measured(dict(signals_in(folder)))
    return {part: found[found.index.map(part_of) == part] for part in PARTS}


def against_chapman(folder: Path, table: Path) -> None:
    printed = pd.read_csv(table, index_col=0)
    for part, found in by_part(folder).items():
        errors = (
            found[list(TOLERANCES)] - printed.loc[found.index, list(TOLERANCES)] + 180
        ) % 360 - 180
        print(
            "Chapman",
            part,
            len(found),
            (errors.abs() <= pd.Series(TOLERANCES)).mean().round(3).to_dict(),
        )


def against_ludb(folder: Path) -> None:
    for part, found in by_part(folder).items():
        marks = [1000 * ludb_marks(folder / name) for name in found.index]
        for name, (start, end) in LUDB_SPANS.items():
            true = [known_median(known_median(m[..., end] - m[..., start], 1), 0) for m in marks]
            errors = found[name] - np.array(true)
            print(
                f"LUDB {part} {name}: {errors.mean():.1f} +- {errors.std():.1f}, {errors.count()} "
                f"of {np.isfinite(true).sum()}"
            )


def plain_heights(signal: Signal, analysis: Analysis) -> dict[str, float]:
    """Read Q, R and S off the median of the raw samples. Only the times are the analysis's."""
    assert analysis.beat
    marks, beats = analysis.beat.marks, analysis.beats
    onset, end = (round(STEP * (at - MIDDLE)) for at in (marks.qrs_onset, marks.qrs_end))
    level = RATE // 50
    cut = [
        signal.mv[:, at + onset : at + end + 1]
        - signal.mv[:, at + onset - level : at + onset].mean(axis=1, keepdims=True)
        for at in STEP * beats.times[beats.is_usual]
        if level <= at + onset and at + end < SAMPLES
    ]
    found = {}
    for name, qrs in zip(LEADS, np.median(cut, axis=0), strict=True):
        # An R stands above both the baseline and the J point, or comes before the deepest point.
        is_r = qrs > LEAST_WAVE_MV + max(0, qrs[-1]) * (np.arange(len(qrs)) > qrs.argmin())
        first = is_r.argmax() if is_r.any() else None
        found[f"{name}_q_mv"] = -qrs[:first].min(initial=0)
        found[f"{name}_r_mv"] = qrs[is_r].max(initial=0)
        found[f"{name}_s_mv"] = -qrs[first:].min(initial=0)
    return found | {
        "sokolow_lyon_mv": found["V1_s_mv"] + max(found["V5_r_mv"], found["V6_r_mv"]),
        "cornell_mv": found["aVL_r_mv"] + found["V3_s_mv"],
        "peguero_mv": max(found[f"{name}_s_mv"] for name in LEADS) + found["V4_s_mv"],
    }


def heights(signals: dict[str, Signal]) -> None:
    analyses = [(one, found) for one in signals.values() if (found := Analysis.of(one)).beat]
    plain = pd.DataFrame(plain_heights(*pair) for pair in analyses)
    ratios = pd.DataFrame(found.measurements() for _, found in analyses)[plain.columns] / plain
    least_mv = {"_r_mv": 0.5, "_s_mv": 0.5, "_q_mv": 0.1, "sokolow": 0, "cornell": 0, "peguero": 0}
    for name, least in least_mv.items():
        own = ratios[plain > least].filter(like=name).stack().dropna()
        print(
            f"{name} over {least} mV, {len(own)} values: 5th, 50th and 95th percentile "
            f"{own.quantile([0.05, 0.5, 0.95]).round(3).tolist()}, "
            f"{((own - 1).abs() <= 0.1).mean():.1%} within 10%"
        )


def rare_statements(folder: Path, table: Path) -> None:
    """Summarise PTB-XL's records with each rare statement, and every tenth of those not paced."""
    statements = pd.read_csv(table, index_col=0).statements.str.split()
    groups = {name: [at for at, own in statements.items() if name in own] for name in RARE}
    groups["not PACE"] = statements.index.difference(groups["PACE"])[::10].tolist()
    for name, records in groups.items():
        rows, remarks = [], Counter[str]()
        for at in records:
            stored = wfdb.rdrecord(folder / f"records100/{at // 1000:02}000/{at:05}_lr")
            leads = zip(stored.sig_name, stored.p_signal.T, strict=True)
            analysis = Analysis.of(Signal.of([StoredLead(*one, stored.fs, "mV") for one in leads]))
            rows.append(analysis.measurements())
            remarks.update(analysis.remarks())
        found = pd.DataFrame(rows)[["heart_rate_bpm", *LUDB_SPANS]]
        rr = 60_000 / found.heart_rate_bpm
        impossible = (found.qt_ms >= rr) | (found.pr_ms + found.qt_ms > rr)
        print(f"{name}: {len(found)} records, {impossible.sum()} impossible")
        print("  medians", found.median().round().to_dict(), "of", found.count().tolist())
        for remark, count in remarks.most_common():
            print(f"  {count} x {remark}")


def superclasses(folder: Path, table: Path) -> None:
    for rows in (REST, "all"):
        aucs = []
        for name in SUPERCLASSES:
            found = ecg2arff.extract(folder, "clinical", labels=table, target=f"diagnoses={name}")
            patients = pd.read_csv(table, index_col=0, dtype=str).patient[
                [Path(o.path).stem for o in found.origins]
            ]
            kept = found.take(np.flatnonzero([rows in ("all", part_of(one)) for one in patients]))
            aucs.append(ecg2arff.sweep_rf(kept, trees=100, repeats=1).figures.auc)
        print("PTB-XL", rows, len(kept), np.round(aucs, 3), f"macro {np.mean(aucs):.3f}")


def agreement(signals: dict[str, Signal], is_smoothed: bool = False) -> None:
    whole = measured(signals, is_smoothed)
    whole = whole.loc[:, whole.nunique() > 1]
    detector = make_pipeline(
        QuantileTransformer(n_quantiles=100), LogisticRegression(C=0.1, max_iter=500)
    )
    for form, changes in FORMS.items():
        degraded_signals = {name: degraded(one, **changes) for name, one in signals.items()}
        changed = measured(degraded_signals, is_smoothed)[whole.columns]
        both, is_changed = pd.concat([whole, changed]), np.repeat([0, 1], len(whole))
        auc = cross_val_score(
            detector,
            both.fillna(both.mean()),
            is_changed,
            groups=both.index,
            cv=GroupKFold(),
            scoring="roc_auc",
        )
        moved = (changed - whole).abs().median() / whole.std()
        ranks = whole.corrwith(changed, method="spearman")
        print(
            f"{form}: moves {moved.median():.3f}, correlation {ranks.median():.3f} (tenth "
            f"{ranks.quantile(0.1):.3f}), told with AUC {auc.mean():.2f}"
        )


def timing(signals: list[Signal]) -> None:
    import neurokit2

    def peer(signal: Signal) -> None:
        for lead in signal.mv:
            clean = neurokit2.ecg_clean(lead, RATE)
            peaks = neurokit2.ecg_peaks(clean, RATE)[1]
            neurokit2.ecg_delineate(clean, peaks, RATE, "prominence")

    for name, run in (
        ("ecg2arff", lambda one: Analysis.of(one).measurements()),
        ("neurokit2", peer),
    ):
        times = []
        for signal in signals:
            start = time.process_time()
            with warnings.catch_warnings(action="ignore"), suppress(ValueError, IndexError):
                run(signal)
                times.append(time.process_time() - start)
        print(f"{name}: {1000 * np.median(times):.1f} ms a record")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("signals", type=Path)
    parser.add_argument("tables", type=Path)
    parser.add_argument("sections", nargs="*")
    given = parser.parse_args()
    ptbxl = given.signals / "ptbxl", given.tables / "ptbxl.csv"
    patients = pd.read_csv(ptbxl[1], index_col=0, dtype=str).patient
    unseen = dict(
        islice(((n, s) for n, s in signals_in(ptbxl[0]) if part_of(patients[n]) == REST), 500)
    )
    signals, tables = given.signals, given.tables
    sections: dict[str, Callable[[], None]] = {
        "time": lambda: timing(list(unseen.values())[:50]),
        "chapman": lambda: against_chapman(signals / "chapman", tables / "chapman.csv"),
        "ludb": lambda: against_ludb(signals / "ludb"),
        "heights": lambda: heights(unseen),
        "forms": lambda: agreement(unseen),
        "smoothed": lambda: agreement(unseen, is_smoothed=True),
        "rare": lambda: rare_statements(signals / "ptbxl-all", tables / "ptbxl-all.csv.gz"),
        "diagnoses": lambda: superclasses(*ptbxl),
    }
    with threadpool_limits(1):
        for name in given.sections or sections:
            sections[name]()


if __name__ == "__main__":
    main()

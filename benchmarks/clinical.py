"""How well `--net clinical` measures, how little it depends on the recording's form, and its time.

    python -m benchmarks.clinical SIGNALS_FOLDER TABLES_FOLDER

The first folder has ptbxl/, chapman/ and ludb/, and the second ptbxl.csv and chapman.csv.
"""

import argparse
import time
import warnings
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import QuantileTransformer
from threadpoolctl import threadpool_limits

import ecg2arff
from ecg2arff.extractors.clinical.measurements import Analysis
from ecg2arff.signals.beats import known_median
from ecg2arff.signals.signal import RATE, Signal

from .signals import PARTS, REST, degraded, ludb_marks, part_of, signals_in

TOLERANCES = {"heart_rate_bpm": 2, "qrs_ms": 12, "qt_ms": 25, "qrs_axis_deg": 15}
LUDB_SPANS = {"pr_ms": (0, 2), "qrs_ms": (2, 3), "qt_ms": (2, 4)}
SUPERCLASSES = ("NORM", "MI", "STTC", "CD", "HYP")
FORMS: dict[str, dict[str, Any]] = {
    "100 Hz": {"rate": 100},
    "3x4": {"layout": "3x4"},
    "6x2": {"layout": "6x2"},
    "25 Hz filter": {"lowpass_hz": 25},
    "25 Hz filter, one way": {"lowpass_hz": 25, "is_causal": True},
}


def measured(signals: dict[str, Signal]) -> pd.DataFrame:
    return pd.DataFrame({name: Analysis.of(one).measurements() for name, one in signals.items()}).T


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


def agreement(signals: dict[str, Signal]) -> None:
    whole = measured(signals)
    detector = make_pipeline(
        QuantileTransformer(n_quantiles=100), LogisticRegression(C=0.1, max_iter=500)
    )
    for form, changes in FORMS.items():
        changed = measured({name: degraded(one, **changes) for name, one in signals.items()})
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
    given = parser.parse_args()
    ptbxl = given.signals / "ptbxl", given.tables / "ptbxl.csv"
    patients = pd.read_csv(ptbxl[1], index_col=0, dtype=str).patient
    unseen = dict(
        islice(((n, s) for n, s in signals_in(ptbxl[0]) if part_of(patients[n]) == REST), 500)
    )
    with threadpool_limits(1):
        timing(list(unseen.values())[:50])
        against_chapman(given.signals / "chapman", given.tables / "chapman.csv")
        against_ludb(given.signals / "ludb")
        agreement(unseen)
    superclasses(*ptbxl)


if __name__ == "__main__":
    main()

"""Infarction against normal, learned at one hospital and tested at the other.

    python -m benchmarks.other_hospital KHAN_FOLDER PRINTED_CSV PTBXL_FOLDER PTBXL_CSV WORK_FOLDER

PTB-XL's records are drawn by matplotlib, in styles of their own. They are of the patients that no
design saw. Khan's sheets are taken all, and then only those in 3x4, since no 6x2 sheet is normal.
"""

import sys
from pathlib import Path

import numpy as np

import ecg2arff
from ecg2arff.extractors.catalogue import classifier_for
from ecg2arff.signals.layout import Layout

from .printed_sheets import printed_sheet
from .signals import REST, part_of, read_table, signals_in

A_CLASS, NETS = 120, ("clinical", "leads", "vgg16")
TESTS = (
    *((source, target) for source in ("Khan", "Khan 3x4") for target in ("3x4", "6x2")),
    *(("3x4", target) for target in ("Khan", "Khan 3x4")),
)
PLAN = ecg2arff.ClassPlan(
    merge={"infarction": ["mi", "mi_history"]}, drop=["covid", "abnormal_heartbeat"]
)


def draw(ptbxl: Path, table: Path, folder: Path, layout: str) -> None:
    lines, patients = read_table(table), set()
    for seed, (name, signal) in enumerate(signals_in(ptbxl)):
        label, patient = lines[name]["infarction"], lines[name]["patient"]
        if (
            label
            and part_of(patient) == REST
            and patient not in patients
            and len(list(folder.glob(f"{label}/*"))) < A_CLASS
        ):
            patients.add(patient)
            (folder / label).mkdir(parents=True, exist_ok=True)
            printed_sheet(signal, Layout.parse(layout), seed, 150).save(
                folder / label / f"{name}.jpg", quality=90
            )


def in_3x4(table: ecg2arff.Table, printed: Path) -> ecg2arff.Table:
    lines = read_table(printed)
    layouts = (lines.get(Path(o.path).name, {}).get("layout", "") for o in table.origins)
    return table.take(np.flatnonzero([layout.startswith("3x4") for layout in layouts]))


def report(what: str, sweep: ecg2arff.Sweep) -> None:
    found = sweep.figures
    print(
        f"{what}: AUC {found.auc:.3f}, accuracy {found.accuracy:.1%}, balanced "
        f"{found.balanced_accuracy:.1%}, {found.recordings} tested",
        flush=True,
    )


def within_khan(khan: Path, printed: Path) -> None:
    for net in (f"{NETS[0]}+{NETS[1]}", *NETS[:2]):
        table = ecg2arff.extract(
            khan, net, classes=ecg2arff.ClassPlan(drop=["covid"]), skip_bad=True
        )
        for name, own in (("all", table), ("3x4", in_3x4(table, printed))):
            sweep = ecg2arff.evaluate(own, classifier=suited(table), repeats=1)
            report(f"{net}, four classes of Khan, {name}", sweep)


def suited(table: ecg2arff.Table) -> str:
    assert table.provenance
    return classifier_for(table.provenance.recipe)


def main(khan: Path, printed: Path, ptbxl: Path, table: Path, work: Path) -> None:
    tables = {"Khan": ecg2arff.extract_nets(khan, NETS, classes=PLAN, skip_bad=True)}
    tables["Khan 3x4"] = [in_3x4(one, printed) for one in tables["Khan"]]
    for layout in ("3x4", "6x2"):
        if not (work / layout).exists():
            draw(ptbxl, table, work / layout, layout)
        tables[layout] = ecg2arff.extract_nets(work / layout, NETS, skip_bad=True)
    for at, net in enumerate(NETS):
        for source, target in TESTS:
            learned, tested = tables[source][at], tables[target][at]
            sweep = ecg2arff.evaluate(learned, test=tested, classifier=suited(learned), folds=2)
            report(f"{net}, {source} to {target}", sweep)
        model, *_ = ecg2arff.write_model(
            ecg2arff.train(tables["Khan"][at], folds=3, repeats=1), work / f"{net}.safetensors"
        )
        answers = ecg2arff.predict(model, [work / "3x4", work / "6x2"])
        print(
            f"{net} answers {sum(one.status == 'finding' for one in answers)} of {len(answers)}",
            flush=True,
        )
    within_khan(khan, printed)


if __name__ == "__main__":
    if len(sys.argv) != 6:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))

"""Infarction against normal, learned at one hospital and tested at the other.

    python -m benchmarks.other_hospital KHAN_FOLDER PTBXL_FOLDER PTBXL_CSV WORK_FOLDER

PTB-XL's records are drawn by matplotlib, in styles of their own. They are of the patients that no
design saw.
"""

import sys
from pathlib import Path

import ecg2arff
from ecg2arff.signals.layout import Layout

from .printed_sheets import printed_sheet
from .signals import REST, part_of, read_table, signals_in

A_CLASS, NETS = 120, ("clinical", "leads", "vgg16")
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


def main(khan: Path, ptbxl: Path, table: Path, work: Path) -> None:
    tables = {"Khan": ecg2arff.extract_nets(khan, NETS, classes=PLAN, skip_bad=True)}
    for layout in ("3x4", "6x2"):
        if not (work / layout).exists():
            draw(ptbxl, table, work / layout, layout)
        tables[layout] = ecg2arff.extract_nets(work / layout, NETS, skip_bad=True)
    for at, net in enumerate(NETS):
        classifier = "logistic" if net == "leads" else "rf"
        for source, target in (("Khan", "3x4"), ("Khan", "6x2"), ("3x4", "Khan")):
            sweep = ecg2arff.evaluate(
                tables[source][at], test=tables[target][at], classifier=classifier, folds=2
            )
            print(
                f"{net}, {source} to {target}: AUC {sweep.figures.auc:.3f}, balanced "
                f"{sweep.figures.balanced_accuracy:.1%}, {sweep.figures.recordings} tested",
                flush=True,
            )
        model, *_ = ecg2arff.write_model(
            ecg2arff.train(tables["Khan"][at], folds=3, repeats=1), work / f"{net}.safetensors"
        )
        answers = ecg2arff.predict(model, [work / "3x4", work / "6x2"])
        print(
            f"{net} answers {sum(one.status == 'finding' for one in answers)} of {len(answers)}",
            flush=True,
        )


if __name__ == "__main__":
    if len(sys.argv) != 5:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))

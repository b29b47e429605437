"""A made-up study. A patient's sheets look alike, so a split that parts them scores too well."""

import csv
from pathlib import Path

from PIL import Image

from tests.builders import picture

SITES = ("North", "South", "West")
HEADER = ["File", "Patient ID", "Name", "Seen on", "Age", "Sex", "Site", "Coin", "Diagnoses"]


def sheet_of(patient, visit):
    return Image.blend(picture(patient), picture(10_000 + 10 * patient + visit), 0.12)


def write_study(folder, patients=range(12), visits=range(2), path="{patient}-{visit}.png"):
    """Return the folder, with its sheet beside it. `Coin` depends on nothing but the patient."""
    lines = []
    for patient in patients:
        coin, age = ("heads", "tails")[patient % 2], 20 + patient * 37 % 70
        sex, site = "FM"[patient // 2 % 2], SITES[patient // 4 % 3]
        findings = "Old MI; Arrhythmia" if age > 55 else "Normal"
        for visit in visits:
            name = path.format(patient=patient, visit=visit, coin=coin)
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            sheet_of(patient, visit).save(Path(folder, name))
            private = [f"MRN77{patient:03d}", f"Quixley {patient}", f"2031-07-{10 + visit}"]
            lines.append([name, *private, age, sex, site, coin, findings])
    with Path(f"{folder}.csv").open("w", newline="") as file:
        csv.writer(file).writerows([HEADER, *lines])
    return Path(folder)

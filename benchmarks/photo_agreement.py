"""Compare models' answers for sheets that they never saw, as scans and as simulated photos.

python -m benchmarks.photo_agreement IMAGES MODEL...
"""

import hashlib
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.photos import photograph
from ecg2arff import Prediction, predict
from ecg2arff.recordings.picture_files import load_image
from ecg2arff.runtime.run import worker_count


def photo_of(scan: str, folder: str) -> Path:
    data = Path(scan).read_bytes()
    digest = hashlib.sha256(data).hexdigest()
    path = Path(folder, f"{digest}.jpg")
    if not path.exists():
        path.write_bytes(photograph(load_image(data), seed=int(digest[:8], 16))[0])
    return path


def accepted(predictions: list[Prediction]) -> float:
    return sum(one.status in ("finding", "paper_format") for one in predictions) / len(predictions)


def main(images: str, *models: str) -> None:
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(worker_count(None)) as pool:
        for model in models:
            scans = [one for one in predict(model, images) if not one.seen_in_training]
            photos = predict(model, list(pool.map(lambda one: photo_of(one.path, folder), scans)))
            same = [a.label == b.label for a, b in zip(scans, photos, strict=True) if b.label]
            print(
                f"{model}: of {len(scans)} unseen sheets, {accepted(scans):.1%} of the scans and "
                f"{accepted(photos):.1%} of the photos are familiar; of the {len(same)} photos "
                f"with a label, {sum(same) / max(len(same), 1):.1%} have their scan's"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])

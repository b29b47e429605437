"""Small seeded inputs."""

import io
import zlib
from pathlib import Path

import numpy as np
from PIL import Image

from ecg2arff import Table, write_arff
from ecg2arff.tables.history import History
from ecg2arff.tables.schema import Attribute


def picture(seed=0, size=(96, 64)):
    """A smooth colour picture that differs for every seed and orientation."""
    coarse = np.random.default_rng(seed).integers(0, 256, (4, 6, 3), np.uint8)
    return Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC)


def encoded(image, file_format="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, file_format, **options)
    return buffer.getvalue()


def write_picture(path):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encoded(picture(zlib.crc32(str(path).encode()))))
    return path


def write_sheets(folder, counts):
    for label, total in counts.items():
        for number in range(total):
            write_picture(Path(folder, label, f"{number}.png"))
    return Path(folder)


def marked_picture(seed, corner=None, size=(112, 112)):
    """Grey clouds, with a black and white square in the corner numbered 0 to 3, if any."""
    image = picture(seed, size).convert("L").point(lambda grey: 170 + grey // 4)
    if corner is not None:
        left, top = (
            int(side * (0.1 + 0.55 * far))
            for side, far in zip(size, divmod(corner, 2), strict=True)
        )
        side = size[0] // 4
        image.paste(0, (left, top, left + side, top + side))
        image.paste(
            255, (left + side // 3, top + side // 3, left + 2 * side // 3, top + 2 * side // 3)
        )
    return image


def write_marked(folder, each=12):
    """Two classes that differ only in a mark, which may be in any corner."""
    for label in ("marked", "plain"):
        Path(folder, label).mkdir(parents=True)
        for number in range(each):
            is_marked = label == "marked"
            image = marked_picture(2 * number + is_marked, number % 4 if is_marked else None)
            image.save(Path(folder, label, f"{number}.png"))
    return Path(folder)


def table_of(X, y, classes=None, relation="made"):
    classes = classes or [f"c{code}" for code in range(int(np.nanmax(y)) + 1)]
    return Table(
        History(relation),
        tuple(Attribute(f"x{column}") for column in range(X.shape[1])),
        X,
        Attribute("class", "nominal", tuple(classes)),
        np.asarray(y, np.float64),
    )


def blobs(sizes=(40, 25, 15), features=6, signal=1.0, seed=0, classes=None, dtype=np.float32):
    """Unequal classes in shuffled order. Class c is shifted by `signal` along feature c."""
    random = np.random.default_rng(seed)
    y = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    X = random.normal(size=(len(y), features))
    X[np.arange(len(y)), y % features] += signal
    return table_of(X.astype(dtype), y, classes)


def mixed_table(seed=0):
    """Numeric and nominal attributes with gaps, tiny classes and a class without rows."""
    base = blobs((30, 18, 3, 1), 4, 2.0, seed, list("abcde"), np.float64)
    random = np.random.default_rng(seed)
    colour = np.where(random.random(len(base)) < 0.7, base.y % 3, random.integers(0, 3, len(base)))
    X = np.column_stack([base.X, colour, random.integers(0, 2, len(base))])
    X[random.random(X.shape) < 0.1] = np.nan
    nominal = (
        Attribute("colour", "nominal", ("red", "green", "blue")),
        Attribute("flag", "nominal", ("no", "yes")),
    )
    return Table(
        History("mixed"), base.attributes + nominal, X, base.class_attribute, base.class_values
    )


def saved(table, path="table.arff"):
    return write_arff(table, path)[0]


def text_file(text, path="table.arff"):
    Path(path).write_bytes(text.encode() if isinstance(text, str) else text)
    return Path(path)

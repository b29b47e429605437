"""Files of named arrays with a JSON record, sealed by a digest of both."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from ..files import atomic_path, fingerprint
from ..runtime.cache import digest

RECORD, SEAL = "ecg2arff", "digest"


def write_tensors(path: Path, tensors: Mapping[str, np.ndarray], record: Mapping[str, Any]) -> None:
    # safetensors stores an array's memory as it lies, whatever its strides.
    in_order = {name: np.asarray(tensor, order="C") for name, tensor in tensors.items()}
    record = json.loads(json.dumps(record))  # as it will be read
    sealed = {**record, SEAL: seal_of(record, in_order.items())}
    with atomic_path(path) as scratch:
        scratch.write_bytes(safetensors.numpy.save(in_order, {RECORD: json.dumps(sealed)}))


def read_tensors(path: Path) -> tuple[dict[str, np.ndarray], dict[str, Any]] | None:
    """Return the arrays and the record, or None if the file is absent or damaged."""
    try:
        with safe_open(path, "numpy") as file:
            record = json.loads(file.metadata()[RECORD])
        tensors = safetensors.numpy.load_file(path)
        return (tensors, record) if record[SEAL] == seal_of(record, tensors.items()) else None
    except (OSError, SafetensorError, LookupError, TypeError, ValueError):
        return None


def seal_of(record: Mapping[str, Any], tensors: Iterable[tuple[str, np.ndarray]]) -> str:
    content = {key: value for key, value in record.items() if key != SEAL}
    return fingerprint(content, {name: digest(tensor) for name, tensor in tensors})

"""ECG sheets to deep features, ARFF files and Random Forest sweeps. See docs/python-api.md."""

import importlib
from typing import TYPE_CHECKING, Any

from .classes import ClassPlan
from .errors import Ecg2ArffError
from .version import __version__

if TYPE_CHECKING:
    from .evaluation.balancing import Balancer
    from .evaluation.results import Sweep
    from .evaluation.sweep import sweep_files, sweep_rf
    from .features.extraction import extract, extract_nets
    from .images.synthetic import draw_synthetic_sheets
    from .reports.folder import write_results
    from .tables.storage import read_arff, write_arff
    from .tables.table import Table

# Imported on first use, which keeps torch and scikit-learn out of `ecg2arff --help`.
_MODULES = {
    "Balancer": "evaluation.balancing",
    "Sweep": "evaluation.results",
    "Table": "tables.table",
    "draw_synthetic_sheets": "images.synthetic",
    "extract": "features.extraction",
    "extract_nets": "features.extraction",
    "read_arff": "tables.storage",
    "sweep_files": "evaluation.sweep",
    "sweep_rf": "evaluation.sweep",
    "write_arff": "tables.storage",
    "write_results": "reports.folder",
}

__all__ = [
    "Balancer",
    "ClassPlan",
    "Ecg2ArffError",
    "Sweep",
    "Table",
    "__version__",
    "draw_synthetic_sheets",
    "extract",
    "extract_nets",
    "read_arff",
    "sweep_files",
    "sweep_rf",
    "write_arff",
    "write_results",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'ecg2arff' has no attribute '{name}'")
    return getattr(importlib.import_module(f".{_MODULES[name]}", __name__), name)

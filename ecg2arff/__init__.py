"""ECG sheets to deep features, ARFF files and Random Forest sweeps. See docs/python-api.md."""

import importlib
from typing import TYPE_CHECKING, Any

from .classes import ClassPlan
from .errors import Ecg2ArffError
from .version import __version__

if TYPE_CHECKING:
    from .evaluation.balancing import Balancer
    from .evaluation.results import Sweep
    from .evaluation.steps import select, smote
    from .evaluation.sweep import sweep_files, sweep_rf
    from .features.extraction import extract, extract_nets
    from .images.synthetic import draw_synthetic_sheets
    from .reports.folder import write_results, write_selection
    from .selection.selector import PSOSelector
    from .tables.storage import read_arff, write_arff
    from .tables.table import Table

# Imported on first use, which keeps torch and scikit-learn out of `ecg2arff --help`.
_MODULES = {
    "Balancer": "evaluation.balancing",
    "PSOSelector": "selection.selector",
    "Sweep": "evaluation.results",
    "Table": "tables.table",
    "draw_synthetic_sheets": "images.synthetic",
    "extract": "features.extraction",
    "extract_nets": "features.extraction",
    "read_arff": "tables.storage",
    "select": "evaluation.steps",
    "smote": "evaluation.steps",
    "sweep_files": "evaluation.sweep",
    "sweep_rf": "evaluation.sweep",
    "write_arff": "tables.storage",
    "write_results": "reports.folder",
    "write_selection": "reports.folder",
}

__all__ = [
    "Balancer",
    "ClassPlan",
    "Ecg2ArffError",
    "PSOSelector",
    "Sweep",
    "Table",
    "__version__",
    "draw_synthetic_sheets",
    "extract",
    "extract_nets",
    "read_arff",
    "select",
    "smote",
    "sweep_files",
    "sweep_rf",
    "write_arff",
    "write_results",
    "write_selection",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'ecg2arff' has no attribute '{name}'")
    return getattr(importlib.import_module(f".{_MODULES[name]}", __name__), name)

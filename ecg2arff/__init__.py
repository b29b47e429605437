"""ECG sheets to deep features, ARFF files and Random Forest sweeps. See docs/python-api.md."""

import importlib
from typing import TYPE_CHECKING, Any

from .classes import ClassPlan
from .errors import Ecg2ArffError
from .version import __version__

if TYPE_CHECKING:
    from .audit.audit import Audit, audit_sheets
    from .engines.fast.forest import FastForest
    from .evaluation.balancing import Balancer
    from .evaluation.heads import Heads
    from .evaluation.results import Sweep
    from .evaluation.steps import select, smote
    from .evaluation.sweep import evaluate, evaluate_files, sweep_files, sweep_rf
    from .features.extraction import extract, extract_nets
    from .images.synthetic import draw_synthetic_sheets
    from .models.answers import Prediction
    from .models.predicting import predict
    from .models.training import Training, train
    from .reports.audit import write_audit
    from .reports.folder import write_results
    from .reports.heatmap import write_heatmap
    from .reports.model import write_model
    from .reports.selection import write_selection
    from .reports.tuning import write_tuning
    from .selection.selectors import PSOSelector, SUSelector
    from .tables.storage import read_arff, write_arff
    from .tables.table import Table
    from .training.explain import Explanation, explain
    from .training.finetune import finetune
    from .training.results import Tuning

# Imported on first use, which keeps torch and scikit-learn out of `ecg2arff --help`.
_MODULES = {
    "Audit": "audit.audit",
    "Balancer": "evaluation.balancing",
    "Explanation": "training.explain",
    "FastForest": "engines.fast.forest",
    "Heads": "evaluation.heads",
    "PSOSelector": "selection.selectors",
    "Prediction": "models.answers",
    "SUSelector": "selection.selectors",
    "Sweep": "evaluation.results",
    "Table": "tables.table",
    "Training": "models.training",
    "Tuning": "training.results",
    "audit_sheets": "audit.audit",
    "draw_synthetic_sheets": "images.synthetic",
    "evaluate": "evaluation.sweep",
    "evaluate_files": "evaluation.sweep",
    "explain": "training.explain",
    "extract": "features.extraction",
    "extract_nets": "features.extraction",
    "finetune": "training.finetune",
    "predict": "models.predicting",
    "read_arff": "tables.storage",
    "select": "evaluation.steps",
    "smote": "evaluation.steps",
    "sweep_files": "evaluation.sweep",
    "sweep_rf": "evaluation.sweep",
    "train": "models.training",
    "write_arff": "tables.storage",
    "write_audit": "reports.audit",
    "write_heatmap": "reports.heatmap",
    "write_model": "reports.model",
    "write_results": "reports.folder",
    "write_selection": "reports.selection",
    "write_tuning": "reports.tuning",
}

__all__ = [
    "Audit",
    "Balancer",
    "ClassPlan",
    "Ecg2ArffError",
    "Explanation",
    "FastForest",
    "Heads",
    "PSOSelector",
    "Prediction",
    "SUSelector",
    "Sweep",
    "Table",
    "Training",
    "Tuning",
    "__version__",
    "audit_sheets",
    "draw_synthetic_sheets",
    "evaluate",
    "evaluate_files",
    "explain",
    "extract",
    "extract_nets",
    "finetune",
    "predict",
    "read_arff",
    "select",
    "smote",
    "sweep_files",
    "sweep_rf",
    "train",
    "write_arff",
    "write_audit",
    "write_heatmap",
    "write_model",
    "write_results",
    "write_selection",
    "write_tuning",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'ecg2arff' has no attribute '{name}'")
    return getattr(importlib.import_module(f".{_MODULES[name]}", __name__), name)

"""ECG sheets to deep features, ARFF files and Random Forest sweeps. See docs/python-api.md."""

import lazy_loader

# The names in __init__.pyi load on first use, which keeps torch out of `ecg2arff --help`.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

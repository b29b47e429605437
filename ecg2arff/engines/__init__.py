"""Engines: given training and test rows, they return class probabilities."""

from ..errors import OptionError
from .base import Engine, Fold

__all__ = ["Engine", "Fold", "make_engine"]


def make_engine(name: str, heap: str | None = None) -> Engine:
    """Return the named engine, or raise if it cannot run here."""
    if name == "sklearn":
        from .sklearn_engine import SklearnEngine

        return SklearnEngine()
    if name == "fast":
        from .fast.engine import FastEngine

        return FastEngine()
    if name == "weka":
        from .java import Java
        from .weka_engine import WekaEngine

        return WekaEngine(Java.find(heap))
    raise OptionError(f"there is no engine '{name}'; choose fast, sklearn or weka")

"""Folds, balancing, metrics and sweeps: everything above the engines."""

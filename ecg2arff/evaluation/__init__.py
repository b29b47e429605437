"""Preparing rows, splitting them, and scoring classifiers on the splits."""

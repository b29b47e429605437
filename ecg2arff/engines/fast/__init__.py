"""The default engine: a forest compiled by Numba, and linear classifiers on products of rows."""

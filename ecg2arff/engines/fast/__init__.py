"""A forest with Weka's split rule, compiled by Numba. `engines/trees.py` does its predicting."""

"""Scores, intervals, calibration and tests of significance."""

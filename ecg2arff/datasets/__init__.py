"""Recordings with their labels, patients and covariates, from folders or a spreadsheet."""

"""The trace view: a sheet's ink, without its margins, grid, paper, shadows or tilt."""

"""Models in use: fitting one on all rows, its file, and what it may say of a sheet."""

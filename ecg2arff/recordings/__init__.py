"""Files of ECGs: finding them, opening each format, and reading it as a sheet or a signal."""

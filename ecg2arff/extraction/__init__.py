"""From recordings to the rows of a Table."""

"""From sheets to rows of deep features."""

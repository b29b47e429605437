"""The web service: a JSON endpoint, and a page for phones."""

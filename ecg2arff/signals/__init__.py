"""Twelve leads in millivolts: their beats, their relations, and drawing and writing them."""

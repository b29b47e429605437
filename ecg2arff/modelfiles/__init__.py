"""What a model file holds, as far as extraction must read it."""

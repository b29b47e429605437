"""Finding copies that were cropped, mirrored, turned, sheared or shrunk."""

"""Signal files: their readers, their prints, and drawing them as sheets."""

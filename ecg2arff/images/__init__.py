"""Finding, labelling, decoding and drawing ECG sheets."""

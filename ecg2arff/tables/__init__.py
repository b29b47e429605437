"""Tables, and how they are stored: ARFF files and their side files."""

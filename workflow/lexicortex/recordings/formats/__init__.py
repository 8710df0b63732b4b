"""One reader for each family of recording files."""

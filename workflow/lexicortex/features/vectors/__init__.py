"""Word vectors: reading the words that a study needs, and looking them up."""

"""File input and output that does not depend on the kind of data."""

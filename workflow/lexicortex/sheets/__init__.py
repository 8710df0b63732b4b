"""Readers of the sheets that users write: TSV, CSV or Excel."""

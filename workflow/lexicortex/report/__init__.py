"""The study's HTML report."""

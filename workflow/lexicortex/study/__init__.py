"""The study file's typed model."""

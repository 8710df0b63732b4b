"""Figures of a `unit-tuning` analysis."""

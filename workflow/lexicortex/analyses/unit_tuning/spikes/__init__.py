"""Sorted units and their trials, from sheets, NWB files or in-memory tables."""

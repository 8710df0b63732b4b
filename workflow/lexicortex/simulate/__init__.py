"""Simulated studies with a known ground truth, written as ordinary input files."""

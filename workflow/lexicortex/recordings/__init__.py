"""Readers of recording files, the store of their responses, and their regions."""

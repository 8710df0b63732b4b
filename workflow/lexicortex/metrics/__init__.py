"""Scores that several analysis kinds share."""

"""The analyses: arrays in, tables out."""

"""Ridge regression onto whole patterns, with one penalty per region, as linear operators."""

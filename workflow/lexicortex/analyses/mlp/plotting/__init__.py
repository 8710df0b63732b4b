"""The figures of the `mlp` analysis."""

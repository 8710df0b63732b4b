"""Statistical tests, p-values and their correction for multiple comparisons."""

"""Error rates of the default tests on simulated null studies."""

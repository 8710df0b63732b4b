"""Folds, permutations and voxel selection that all cross-validated analyses share."""

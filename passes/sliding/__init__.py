"""Sliding windows: a model whose input moves on by a few rows computes only what it has not computed before."""

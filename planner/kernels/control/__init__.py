"""Kernels for subgraphs, variables and custom operators."""

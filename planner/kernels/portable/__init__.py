"""Kernels in plain C99."""

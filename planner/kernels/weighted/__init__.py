"""Kernels for convolutions, dense layers and matrix products."""

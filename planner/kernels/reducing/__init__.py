"""Kernels for operators that combine values along axes or in windows."""

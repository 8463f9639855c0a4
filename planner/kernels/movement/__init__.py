"""Kernels for operators that move, pick, repeat or resize items."""

"""Kernels for layers that carry state from one time step to the next."""

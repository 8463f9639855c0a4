"""Kernels for Arm's Helium vector extension."""

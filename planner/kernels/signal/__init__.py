"""Kernels for audio: the Signal family and CIRCULAR_BUFFER."""

"""Reads .tflite files, and C arrays of them."""

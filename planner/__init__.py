"""A static memory-planning compiler for TensorFlow Lite models."""

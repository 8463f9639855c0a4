"""Helium's inner loops for int8 layers."""

from planner.ops.conv_portable import tasks

__all__ = ["tasks"]

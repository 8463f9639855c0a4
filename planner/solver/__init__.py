"""Offsets for buffers with lifetimes. Nothing here knows about neural networks."""

from planner.solver.portfolio import lower_bound, pack, solve
from planner.solver.validate import validate

__all__ = ["lower_bound", "pack", "solve", "validate"]

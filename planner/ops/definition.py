"""What it takes to define an operator. All that it means stands in its `Op`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from planner.ir.graph import Array, Node, Shape
from planner.ops.bands import Banding
from planner.ops.freedoms import Freedoms
from planner.ops.window import Window


@dataclass(frozen=True)
class Op:
    name: str
    infer: Callable[[Node], Sequence[Shape]]
    """The output shapes, from the inputs and options. It raises `InputError` for operands that make no sense."""
    fold: Callable[[Node], Sequence[Array] | None] | None = None
    """The outputs if they can be known when planning, as the device would compute them; else None."""
    window: Callable[[Node, int], Window | None] | None = None
    """Along an axis, the indices of its activation inputs that an output index reads; None if that is no window."""
    types: str = ""
    """The types that it is defined for, as the table of operators shows them."""
    banding: Callable[[Node, int], Banding | None] | None = None
    """How it computes a band along an axis, if that takes more than cutting its operands alike."""
    freedoms: Freedoms | None = None
    """In which other layouts it can take its operands."""
    always_folds: bool = False
    """Its results must be known when planning, since nothing computes them on the device."""
    has_effects: bool = False
    """It must run even if nothing reads its outputs."""

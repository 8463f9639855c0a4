"""How operators run: choosing a kernel, packing its constants and counting its work.

A module in a family's folder maps operators' names to functions in `LOWERINGS`, and needs no other registration.
"""

from dataclasses import replace
from functools import cache

from planner.ir.graph import Node, Tensor
from planner.ir.task import Work
from planner.kernels.lowering import Lower, Lowering
from planner.ops import family_modules


@cache
def lowerings() -> dict[str, Lower]:
    modules = family_modules(__name__)
    return {name: lower for module in modules for name, lower in getattr(module, "LOWERINGS", {}).items()}


def lower_as(node: Node, op: str, inputs: tuple[Tensor, ...], output: Tensor, lowering: Lowering) -> list[Work]:
    """Lets one operator do a part of its work as another."""
    stand_in = replace(node, op=op, inputs=inputs, outputs=(output,), options={})
    return list(lowerings()[op](stand_in, lowering))

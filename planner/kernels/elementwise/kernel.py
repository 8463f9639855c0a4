"""A kernel that computes a formula, apart from the walk over its operands."""

from dataclasses import dataclass, field

from planner.ir.cost import Cost
from planner.kernels.lowering import unit_cost
from planner.kernels.params import Params


@dataclass(frozen=True)
class ElementKernel:
    """With one input its parameters start with `count`; with more, with an `ap_broadcast` named `walk`."""

    name: str
    params: Params = field(default_factory=dict)
    variant: str = ""
    """Which of its loops runs, where their costs differ."""

    def cost(self, **amounts: float) -> Cost:
        return unit_cost(f"{self.name} {self.variant}".strip(), **amounts)

"""The floats that can be taken from a spectrum: its magnitudes, and its real and imaginary parts."""

from dataclasses import dataclass
from enum import IntEnum
from functools import partial

from planner.ir.graph import DType, Node
from planner.ops.elementwise.formula import Formula, elementwise
from planner.ops.numeric.stored import common_type


class Part(IntEnum):
    """Numbered as in `ap_complex_part`, and named as their operators."""

    REAL = 0
    IMAG = 1
    COMPLEX_ABS = 2


@dataclass(frozen=True, eq=False)
class ComplexPart(Formula):
    part: Part


def _formula(part: Part, node: Node) -> Formula:
    common_type(node, [DType.COMPLEX64], node.input(0))
    common_type(node, [DType.FLOAT32], node.output)
    return ComplexPart(None, part)


OPS = tuple(elementwise(part.name, 1, partial(_formula, part), [DType.COMPLEX64]) for part in Part)

"""RFFT2D, a plane at a time and within its output (`ap_rfft.h`)."""

import math

import numpy as np

from planner.ir.graph import DType, Node
from planner.ir.task import Access, Task, Work
from planner.kernels.lowering import Lowering, unit_cost
from planner.kernels.params import Params
from planner.kernels.rows import rows_of
from planner.ops.numeric.stored import common_type
from planner.ops.reducing.fourier import fft_lengths

_QUARTERS = 4


def _lower(node: Node, lowering: Lowering) -> list[Work]:
    source, output, (height, width) = node.input(0), node.output, fft_lengths(node)
    common_type(node, [DType.FLOAT32], source)
    common_type(node, [DType.COMPLEX64], output)
    all_planes = math.prod(source.shape[:-2])
    units = math.gcd(rows_of(source, lowering), all_planes)
    planes, quarter = all_planes // units, max(height, width, _QUARTERS) // _QUARTERS
    sines = np.sin(np.arange(quarter + 1) * (math.pi / 2 / quarter)).astype(np.float32)
    params: Params = {"planes": planes, "in_height": source.shape[-2], "in_width": source.shape[-1]}
    params |= {"height": height, "width": width, "quarter": quarter, "sines": sines}
    points = planes * height * width // 2
    butterflies = points * math.log2(height * width // 2) / 2
    cost = unit_cost("rfft", lines=planes * height, points=points, butterflies=butterflies)
    return [Task(node, "rfft", params, (Access.by_rows(source, units),), (Access.by_rows(output, units),), cost)]


LOWERINGS = {"RFFT2D": _lower}

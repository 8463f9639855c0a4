"""TOPK_V2, a line at a time, by a heap that lies in the output's indices (`ap_top_k.h`)."""

import math

from planner.ir.errors import InputError
from planner.ir.graph import DType, Node
from planner.ir.task import Access, Task, Work
from planner.kernels.lowering import Lowering, unit_cost
from planner.kernels.params import Params, type_code
from planner.kernels.rows import rows_of
from planner.ops.numeric.stored import common_type, stored_limits
from planner.ops.reducing.top_k import TOP_K_TYPES


def _lower(node: Node, lowering: Lowering) -> list[Work]:
    source, (values, indices) = node.input(0), node.outputs
    common_type(node, TOP_K_TYPES, source, values)
    common_type(node, (DType.INT16, DType.INT32), indices)
    depth, kept = source.shape[-1], values.shape[-1]
    if depth - 1 > stored_limits(indices)[1]:
        raise InputError(f"{node}: {indices} cannot number {depth} values")
    units = math.gcd(rows_of(source, lowering), source.count // depth)
    lines = source.count // depth // units
    params: Params = {"lines": lines, "depth": depth, "kept": kept}
    params |= {"type": type_code(source), "index_type": type_code(indices)}
    sifts = lines * kept * (2 + math.log(depth / kept))  # expected, for values in random order
    cost = unit_cost("top_k", elements=lines * depth, sifts=sifts, levels=sifts * math.log2(kept))
    writes = tuple(Access.by_rows(tensor, units) for tensor in node.outputs)
    return [Task(node, "top_k", params, (Access.by_rows(source, units),), writes, cost)]


LOWERINGS = {"TOPK_V2": _lower}

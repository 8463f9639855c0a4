"""ADD_N and CUMSUM: sums of many terms on one scale (`ap_total.h`)."""

import math

from planner.ir.errors import InputError
from planner.ir.graph import DType, Node
from planner.ir.task import Access, Task, Work
from planner.kernels.lowering import Lowering, unit_cost
from planner.kernels.params import Params, type_code
from planner.kernels.rows import in_step, rows_of, split_rows
from planner.ops.numeric.fixed_point import multiplier
from planner.ops.numeric.stored import check_quantized, common_type
from planner.ops.reducing.totals import TOTAL_TYPES, cumsum_axis

_ADD_N_CHUNK = 32


def _total(node: Node) -> Params:
    source, output = node.input(0), node.output
    total: Params = {"type": type_code(source), "in_zero_point": 0, "multiplier": 0, "shift": 0, "out_zero_point": 0}
    if source.dtype != DType.INT8:
        return total
    check_quantized(node, source, output)
    factor, shift = multiplier(node, 2 * source.scale / (2**20 * output.scale))
    total |= {"in_zero_point": source.zero_point, "out_zero_point": output.zero_point}
    return total | {"multiplier": factor, "shift": shift}


def _lower_add_n(node: Node, lowering: Lowering) -> list[Work]:
    output = node.output
    is_quantized = common_type(node, TOTAL_TYPES, *node.reads, output) == DType.INT8
    if is_quantized and any(tensor.quantization != node.input(0).quantization for tensor in node.reads):
        raise InputError(f"{node} needs the same quantisation on all its inputs")
    units = max((rows_of(tensor, lowering) for tensor in node.reads if not tensor.is_constant), default=1)
    count = output.count // units
    reads = tuple(Access.by_rows(tensor, units, in_step(tensor, output, count)) for tensor in node.reads)
    params: Params = {"count": count, "inputs": len(reads), "total": _total(node)}
    chunks = -(-count // _ADD_N_CHUNK)
    cost = unit_cost(
        f"add_n {output.dtype}", input_chunks=chunks * len(reads), elements=count, terms=count * len(reads)
    )
    return [Task(node, "add_n", params, reads, (Access.by_rows(output, units),), cost)]


def _lower_cumsum(node: Node, lowering: Lowering) -> list[Work]:
    source, output, axis = node.input(0), node.output, cumsum_axis(node)
    common_type(node, TOTAL_TYPES, source, output)
    groups = math.prod(source.shape[:axis])
    (units,) = split_rows(rows_of(source, lowering), (groups,))
    params: Params = {
        "groups": groups // units,
        "depth": source.shape[axis],
        "lanes": math.prod(source.shape[axis + 1 :]),
    }
    params |= {flag: int(node.options.get(flag, False)) for flag in ("exclusive", "reverse")}
    read, write = Access.by_rows(source, units), Access.by_rows(output, units)
    count = source.count // units
    cost = unit_cost(f"cumsum {output.dtype}", lines=count // source.shape[axis], elements=count)
    return [Task(node, "cumsum", params | {"total": _total(node)}, (read,), (write,), cost)]


LOWERINGS = {"ADD_N": _lower_add_n, "CUMSUM": _lower_cumsum}

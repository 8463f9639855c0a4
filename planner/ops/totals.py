"""ADD_N and CUMSUM: sums of many terms on one scale (`ap_total.h`)."""

import math

from planner.ir.errors import InputError
from planner.ir.graph import DType, Node, Shape
from planner.ir.task import Access, Task, Work
from planner.ops.arguments import axis_within, integers
from planner.ops.definition import Lowering, Op
from planner.ops.element_costs import Cost
from planner.ops.elements import (
    Params,
    check_arity,
    check_quantized,
    common_type,
    in_step,
    multiplier,
    rows_of,
    show_types,
    split_rows,
    type_code,
)
from planner.ops.window import Window

_TYPES = (DType.INT8, DType.INT32, DType.FLOAT32)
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


def _infer_add_n(node: Node) -> list[Shape]:
    check_arity(node, max(len(node.inputs), 2))
    for tensor in node.reads:
        if tensor.shape != node.input(0).shape:
            raise InputError(f"{node} needs inputs of one shape, not {node.input(0)} and {tensor}")
    return [node.input(0).shape]


def _lower_add_n(node: Node, lowering: Lowering) -> list[Work]:
    output = node.output
    is_quantized = common_type(node, _TYPES, *node.reads, output) == DType.INT8
    if is_quantized and any(tensor.quantization != node.input(0).quantization for tensor in node.reads):
        raise InputError(f"{node} needs the same quantisation on all its inputs")
    units = max((rows_of(tensor, lowering) for tensor in node.reads if not tensor.is_constant), default=1)
    count = output.count // units
    reads = tuple(Access.by_rows(tensor, units, in_step(tensor, output, count)) for tensor in node.reads)
    params: Params = {"count": count, "inputs": len(reads), "total": _total(node)}
    chunks = -(-count // _ADD_N_CHUNK)
    cost = Cost(f"add_n {output.dtype}", lowering.cpu, (1, chunks * len(reads), count, count * len(reads)))
    return [Task(node, "add_n", params, reads, (Access.by_rows(output, units),), cost)]


def _axis(node: Node) -> int:
    return axis_within(node, integers(node, 1, 1)[0], len(node.input(0).shape))


def _infer_cumsum(node: Node) -> list[Shape]:
    check_arity(node, 2)
    _axis(node)
    return [node.input(0).shape]


def _lower_cumsum(node: Node, lowering: Lowering) -> list[Work]:
    source, output, axis = node.input(0), node.output, _axis(node)
    common_type(node, _TYPES, source, output)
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
    cost = Cost(f"cumsum {output.dtype}", lowering.cpu, (1, count // source.shape[axis], count))
    return [Task(node, "cumsum", params | {"total": _total(node)}, (read,), (write,), cost)]


def _cumsum_window(node: Node, axis: int) -> Window | None:
    return None if axis == _axis(node) else Window()


OPS = (
    Op("ADD_N", _infer_add_n, _lower_add_n, window=lambda node, axis: Window(), types=show_types(_TYPES)),
    Op("CUMSUM", _infer_cumsum, _lower_cumsum, window=_cumsum_window, types=show_types(_TYPES)),
)

"""Kernels whose weights stay compact in flash: hybrid layers, those of four bits, and any layer behind `ap_unpack`."""

from collections.abc import Sequence

from planner.ir.graph import Node
from planner.ir.task import Work
from planner.kernels import lowerings
from planner.kernels.compact.blocks import packed_task
from planner.kernels.compact.hybrid import has_hybrid_kernel, lower_hybrid
from planner.kernels.lowering import Lowering
from planner.ops.weighted.compact import WEIGHT_SLOTS
from planner.options import Thrift


def lower_compactly(node: Node, lowering: Lowering) -> Sequence[Work]:
    """Lowers any operator. Weights are packed if they came so, or if the flash budget asks for it."""
    if has_hybrid_kernel(node):
        return lower_hybrid(node, lowering)
    weights = [tensor for tensor in map(node.optional, WEIGHT_SLOTS.get(node.op, ())) if tensor]
    if weights and all(tensor.is_constant for tensor in weights):
        thrift = lowering.thrift(node)
        is_tight = Thrift.PACKED_WEIGHTS in thrift
        stays_compact = Thrift.EXPANDED not in thrift and any(tensor.came_compact for tensor in weights)
        if (is_tight or stays_compact) and (task := packed_task(node, lowering, is_tight)):
            return [task]
    return lowerings()[node.op](node, lowering)

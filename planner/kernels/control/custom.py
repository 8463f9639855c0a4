"""Calls the function that the user links in for a custom operator. Its own work is not counted."""

import numpy as np

from planner.ir.cost import Cost, counts
from planner.ir.errors import UnsupportedError
from planner.ir.graph import Node
from planner.ir.task import External, Param, Task
from planner.kernels.control.subgraphs import Operands
from planner.kernels.lowering import Lowering
from planner.kernels.params import POINTER_BYTES
from planner.ops.control.custom import custom_code, custom_options


def scratch_offset(node: Node) -> int:
    """Where the function's own scratch starts in the task's: after a pointer to each operand."""
    return (len(node.inputs) + len(node.outputs)) * POINTER_BYTES


def _lower(node: Node, lowering: Lowering) -> list[Task]:
    name, options = custom_code(node), custom_options(node)
    operands = Operands(node)
    numbers = [operands.numbers.get(tensor, -1) if tensor else -1 for tensor in (*node.inputs, *node.outputs)]
    if not operands.numbers:
        raise UnsupportedError(f"{node} with no operands")
    params: dict[str, Param] = {
        "function": External(name, node),
        "operands": np.array(numbers, np.int32),
        "input_count": len(node.inputs),
        "output_count": len(node.outputs),
        "options": np.frombuffer(options, np.uint8) if options else None,
        "option_bytes": len(options),
    }
    task = Task(
        node,
        "custom",
        params,
        operands.reads,
        operands.writes,
        Cost(counts("custom", calls=1, operands=len(numbers))),
        scratch_bytes=scratch_offset(node) + node.options.get("scratch_bytes", 0),
        scratch_alignment=POINTER_BYTES,
    )
    return [task]


LOWERINGS = {"CUSTOM": _lower}

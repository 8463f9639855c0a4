"""What a target must know of a plan's custom operators."""

from collections.abc import Iterator

from planner.ir.graph import Node
from planner.ir.program import Executable, Port
from planner.ops import definitions
from planner.ops.control.custom import is_described
from planner.ops.shipped import Shipped


def _nodes(executable: Executable) -> Iterator[Node]:
    return (step.task.node for program in executable.program.walk() for step in program.steps)


def built_in_operators(executable: Executable) -> list[str]:
    """Those that have kernels here, so that a function of the user's would not be called."""
    shipped = (node.op for node in _nodes(executable) if isinstance(definitions().get(node.op), Shipped))
    return sorted({*shipped, *executable.rewritten_customs})


def context_port(executable: Executable) -> Port | None:
    """Where the pointer is kept that described operators are given."""
    context = next((node.inputs[-1] for node in _nodes(executable) if is_described(node)), None)
    return next((port for port in executable.state if port.tensor is context), None)

"""What SVDF and the LSTM share: checks on the shapes of weights and state."""

from planner.ir.errors import InputError
from planner.ir.graph import Node, Shape, show_shape


def require_shape(node: Node, slot: int, shape: Shape) -> None:
    if node.input(slot).shape != shape:
        raise InputError(f"{node} needs the shape {show_shape(shape)} in input {slot}, not {node.input(slot)}")


def require_state(node: Node, slot: int, count: int) -> None:
    state = node.input(slot)
    if not state.is_variable or state.count != count or node.inputs.count(state) > 1:
        raise InputError(f"{node} needs a variable of its own with {count} values in input {slot}, not {state}")

"""Checked access to the operands that steer an operator: axes, sizes, paddings and the like."""

from collections.abc import Sequence

import numpy as np

from planner.ir.errors import InputError
from planner.ir.graph import DType, Node, Shape, Tensor


def check_arity(node: Node, inputs: int) -> None:
    if len(node.inputs) != inputs or len(node.reads) != inputs or len(node.outputs) != 1:
        raise InputError(f"{node} needs {inputs} inputs and 1 output, not {len(node.reads)} and {len(node.outputs)}")


def integers(node: Node, slot: int, count: int | None = None) -> tuple[int, ...]:
    """The values of a constant integer input, flattened; `count` is how many there must be."""
    tensor = node.input(slot)
    if tensor.dtype.numpy.kind not in "iu":
        raise InputError(f"{node} needs integers in input {slot}, not {tensor}")
    if count is not None and tensor.count != count:
        raise InputError(f"{node} needs {count} values in input {slot}, but {tensor} has {tensor.count}")
    return tuple(node.constant(slot).ravel().tolist()) if tensor.count else ()


def integer_pairs(node: Node, slot: int, count: int) -> tuple[tuple[int, int], ...]:
    """A table of (before, after) amounts, none of them negative."""
    values = integers(node, slot, 2 * count)
    if min(values, default=0) < 0:
        raise InputError(f"{node}: the amounts {list(values)} in {node.input(slot)} must not be negative")
    return tuple(zip(values[::2], values[1::2], strict=True))


def index_tensor(node: Node, slot: int) -> Tensor:
    """An input of a type that `ap_index_at` reads."""
    tensor = node.input(slot)
    if tensor.dtype not in (DType.INT16, DType.INT32, DType.INT64):
        raise InputError(f"{node} needs int16, int32 or int64 indices, not {tensor}")
    return tensor


def axis_within(node: Node, axis: int, rank: int) -> int:
    """The axis counted from the front."""
    if not -rank <= axis < rank:
        raise InputError(f"{node}: axis {axis} is out of range for rank {rank}")
    return axis % rank


def ranked(node: Node, *ranks: int) -> Tensor:
    """The first input, which must have one of these ranks."""
    source = node.input(0)
    if len(source.shape) not in ranks:
        raise InputError(f"{node} needs an input of rank {' or '.join(map(str, ranks))}, not {source}")
    return source


def require_same_type(node: Node, source: Tensor, target: Tensor) -> None:
    if source.dtype != target.dtype:
        raise InputError(f"{node} cannot change a type, yet it reads {source} and writes {target}")


def stored_shapes(node: Node) -> list[Shape]:
    return [tensor.shape for tensor in node.outputs]


def index_constant(name: str, values: Sequence[int] | Sequence[Sequence[int]]) -> Tensor:
    data = np.array(values, np.int32)
    return Tensor(name, DType.INT32, data.shape, data=data)

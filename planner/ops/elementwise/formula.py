"""How an elementwise operator is built from its formula.

A formula is the node's arithmetic in numpy, exact to the bit, which folds constants and fills tables. Its subclass
says what kind of arithmetic that is, and holds the constants from which a kernel can repeat it.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import Array, DType, Node, Shape, Tensor
from planner.ops.arguments import check_arity
from planner.ops.definition import Op
from planner.ops.freedoms import pointwise
from planner.ops.numeric.stored import show_types
from planner.ops.window import Window


@dataclass(frozen=True, eq=False)
class Formula:
    """One that is of no subclass is only ever folded or made a table."""

    evaluate: Callable[..., Array | None] | None
    """From stored inputs to stored outputs; None where only a kernel computes them."""


class Unchanged(Formula):
    """The output is the input's bytes."""


@dataclass(frozen=True, eq=False)
class FloatFunction(Formula):
    """A function that takes nothing but its float inputs."""

    name: str


@dataclass(frozen=True, kw_only=True)
class Elementwise(Op):
    formula: Callable[[Node], Formula]


def elementwise(name: str, inputs: int, formula: Callable[[Node], Formula], types: Collection[DType]) -> Op:
    def quiet_formula(node: Node) -> Formula:
        with np.errstate(all="ignore"):
            return formula(node)

    return Elementwise(
        name,
        infer=partial(_infer, inputs),
        fold=partial(_fold, quiet_formula),
        window=lambda node, axis: Window(),
        types=show_types(types),
        freedoms=pointwise,
        formula=quiet_formula,
    )


def varying_inputs(node: Node) -> list[Tensor]:
    """The inputs of which each output element is the same function: none, unless all others are a single value."""
    inputs = [tensor for tensor in dict.fromkeys(node.reads) if node.reads == (tensor,) or not _is_uniform(tensor)]
    in_line = all(tensor.count == node.output.count for tensor in inputs)
    return inputs if in_line and (len(inputs) == 1 or not any(tensor.is_constant for tensor in inputs)) else []


def tabulate(node: Node, formula: Formula, values: Mapping[Tensor, Array]) -> Array | None:
    """The node's output for those values of its varying inputs."""
    operands = [values[tensor] if tensor in values else np.ravel(np.asarray(tensor.data))[:1] for tensor in node.reads]
    return _evaluate(node, formula, operands)


def _infer(inputs: int, node: Node) -> list[Shape]:
    check_arity(node, inputs)
    rank = max(len(tensor.shape) for tensor in node.reads)
    padded = [(1,) * (rank - len(tensor.shape)) + tensor.shape for tensor in node.reads]
    sizes = [set(column) - {1} for column in zip(*padded, strict=True)]
    if any(len(distinct) > 1 for distinct in sizes):
        raise InputError(f"{node} cannot broadcast {' with '.join(map(str, node.reads))}")
    return [tuple(max(distinct, default=1) for distinct in sizes)]


def _is_uniform(tensor: Tensor) -> bool:
    if not tensor.is_constant:
        return False
    stored = np.ravel(np.asarray(tensor.data)).view(f"u{tensor.dtype.item_bytes}")
    return bool((stored == stored[0]).all())


def _evaluate(node: Node, formula: Formula, operands: Sequence[Array]) -> Array | None:
    with np.errstate(all="ignore"):
        values = formula.evaluate(*operands) if formula.evaluate else None
        return None if values is None else np.asarray(values).astype(node.output.dtype.numpy)


def _fold(formula: Callable[[Node], Formula], node: Node) -> list[Array] | None:
    if not all(tensor.is_constant for tensor in node.reads):
        return None
    if node.output.count > max(sum(tensor.count for tensor in node.reads), 4096):
        return None
    try:
        chosen = formula(node)
    except UnsupportedError:
        return None
    values = _evaluate(node, chosen, [np.atleast_1d(node.constant(slot)) for slot in range(len(node.inputs))])
    return None if values is None else [values.reshape(node.output.shape)]

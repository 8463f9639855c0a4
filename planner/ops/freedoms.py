"""In which other orders an operator can take the items of its operands, and still compute the same values.

An `Order` lists old axes in their new places, as `numpy.transpose` takes them.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from planner.ir.graph import Node, Tensor
from planner.ops.arguments import integers

Order = tuple[int, ...]
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Axes:
    """The operator's axes may be permuted. Each operand has some of them, and keeps those in their new order."""

    rank: int
    inputs: Mapping[int, Order]
    """By slot, which of the operator's axes the input has. One of a lower rank has leading axes of size 1."""
    outputs: Order
    """The same for every output."""
    steer: Callable[[Order], Node | None]
    """The node with its options and its other inputs set for an order; None if it cannot work in that one."""
    is_pointwise: bool = False
    """The operands pair up item by item, so their items may come in any order at all."""


@dataclass(frozen=True)
class Channels:
    """The items of each vector of input 0, or of the output, may come in any order that the weights follow."""

    count: int
    of_output: bool
    weights: Mapping[int, int]
    """By slot, the axis of a constant input that has an entry for each item."""


Freedom = Axes | Channels
Freedoms = Callable[[Node], Sequence[Freedom]]
"""Those of one node concern different operands."""


def same_axes(node: Node, slots: Iterable[int], steer: Callable[[Order], Node | None]) -> Axes:
    """For an operator whose outputs have the very axes of those inputs."""
    every = tuple(range(len(node.output.shape)))
    return Axes(len(every), dict.fromkeys(slots, every), every, steer)


def fewer_axes(node: Node, dropped: Iterable[int], steer: Callable[[Order], Node | None]) -> Axes:
    """For an operator whose outputs lack some axes of input 0."""
    every, absent = tuple(range(len(node.input(0).shape))), set(dropped)
    return Axes(len(every), {0: every}, tuple(axis for axis in every if axis not in absent), steer)


def pointwise(node: Node) -> list[Freedom]:
    """For an operator that broadcasts its inputs, and treats every item alike."""
    slots = [slot for slot, tensor in enumerate(node.reads) if tensor.count > 1]
    axes = same_axes(node, slots, lambda order: node)
    return [replace(axes, is_pointwise=all(node.input(slot).count == node.output.count for slot in slots))]


def permuted(items: Sequence[_Item], order: Order) -> tuple[_Item, ...]:
    return tuple(items[axis] for axis in order)


def with_integers(node: Node, values: Mapping[int, ArrayLike]) -> Node:
    """The node with new constants in those slots, each of the shape that it had."""
    inputs = list(node.inputs)
    for slot, numbers in values.items():
        old = node.input(slot)
        data = np.array(numbers, old.dtype.numpy).reshape(old.shape)
        inputs[slot] = Tensor(old.name, old.dtype, old.shape, data=data)
    return replace(node, inputs=tuple(inputs))


def with_listed_axes(node: Node, slot: int, order: Order) -> Node:
    """The node with the axes that an input lists at their new places."""
    return with_integers(node, {slot: [order.index(axis % len(order)) for axis in integers(node, slot)]})


def with_options(node: Node, **values: object) -> Node:
    return replace(node, options={**node.options, **values})

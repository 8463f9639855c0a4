"""Builds a graph one operator at a time. Every tensor has its shape at once, and a result that is known is a constant.

Shapes and folding come from the operators' own definitions, so shape arithmetic needs no evaluator of its own.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from planner.ir import limits
from planner.ir.errors import InputError
from planner.ir.graph import Array, DType, Graph, Node, Quantization, Shape, Tensor, show_shape
from planner.ops import definitions
from planner.ops.elementwise.formula import Elementwise

Operand = Tensor | float
"""A number takes the type of the tensor beside it."""

FOLDED_ITEMS = 4096
"""A fold may always make this many items. Beyond that it may make no more than it reads."""
FOLDED_INDICES = 1 << 20
"""The same for int64 and bool, from which exporters compute the indices that some operators need to know."""
MAX_MADE_BYTES = 4 * limits.MAX_CONSTANT_BYTES
MAX_MADE_NODES = 10 * limits.MAX_OPERATORS

_OF_NOTHING = {
    "SUM": 0,
    "REDUCE_PROD": 1,
    "REDUCE_MAX": -math.inf,
    "REDUCE_MIN": math.inf,
    "REDUCE_ANY": 0,
    "REDUCE_ALL": 1,
}
"""What a reduction over an empty axis gives."""


def constant(
    values: ArrayLike, dtype: DType, name: str = "constant", quantization: Quantization | None = None
) -> Tensor:
    data = np.asarray(values).astype(dtype.numpy, order="C", copy=False)
    return Tensor(name, dtype, data.shape, quantization, data)


def indices(values: ArrayLike) -> Tensor:
    """Axes, sizes and the like, as operators take them."""
    return constant(np.asarray(values, np.int32), DType.INT32, "indices")


def values_of(tensor: Tensor) -> Array:
    assert tensor.data is not None
    return tensor.data


def needed(nodes: Sequence[Node], outputs: Iterable[Tensor]) -> tuple[Node, ...]:
    """Those that the outputs depend on. No ONNX operator has any other effect."""
    wanted, kept = set(outputs), []
    for node in nodes[::-1]:
        if any(tensor in wanted for tensor in node.outputs):
            wanted |= set(node.reads)
            kept.append(node)
    return tuple(kept[::-1])


@dataclass
class Shared:
    """What the builders of one model have in common."""

    builtins_only: bool = False
    """Whether the graph is for stock TFLite Micro, which lacks arenaplan's own operators."""
    has_quantized_weights: bool = False
    graph_numbers: "count[int]" = field(default_factory=lambda: count(1))
    nodes: limits.Allowance = field(default_factory=lambda: limits.Allowance(MAX_MADE_NODES, "steps"))
    made_bytes: limits.Allowance = field(
        default_factory=lambda: limits.Allowance(MAX_MADE_BYTES, "bytes of computed constants")
    )


class Builder:
    def __init__(self, shared: Shared, name: str = "", number: int | None = None) -> None:
        self.shared = shared
        self.nodes: list[Node] = []
        self.name = name
        """Of the tensors that are made next."""
        self.number = number
        """Of the ONNX node that the next operators stand for."""

    def nested(self) -> "Builder":
        return Builder(self.shared, self.name, self.number)

    def subgraph(self, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> Graph:
        return Graph(needed(self.nodes, outputs), tuple(inputs), tuple(outputs), next(self.shared.graph_numbers))

    def add(self, node: Node, may_fold: bool = True) -> tuple[Tensor, ...]:
        """The node's results, with their shapes inferred. It joins the graph unless they are constants."""
        self.shared.nodes.spend(len(node.outputs))
        node = replace(node, index=self.number)
        limits.check_steps(node)
        shapes = definitions()[node.op].infer(node)
        outputs = [replace(tensor, shape=tuple(map(int, s))) for tensor, s in zip(node.outputs, shapes, strict=True)]
        for tensor in outputs:
            limits.check_tensor(tensor)
        node = replace(node, outputs=tuple(outputs))
        if may_fold and (known := self._folded(node)) is not None:
            pairs = zip(outputs, known, strict=True)
            return tuple(constant(np.reshape(data, t.shape), t.dtype, t.name, t.quantization) for t, data in pairs)
        self.nodes.append(node)
        return node.outputs

    def _folded(self, node: Node) -> Sequence[Array] | None:
        made = sum(tensor.count for tensor in node.outputs)
        if not made:
            return [np.zeros(tensor.shape) for tensor in node.outputs]
        if not all(tensor.is_constant for tensor in node.reads):
            return None
        steers = node.output.dtype in (DType.INT64, DType.BOOL)
        if made > max(sum(tensor.count for tensor in node.reads), FOLDED_INDICES if steers else FOLDED_ITEMS):
            return None
        self.shared.made_bytes.spend(sum(tensor.size_bytes for tensor in node.outputs))
        op = definitions()[node.op]
        if isinstance(op, Elementwise) and made > FOLDED_ITEMS:  # it would decline to broadcast that far itself
            shape = node.output.shape
            node = node.substitute(
                {t: replace(t, shape=shape, data=np.broadcast_to(values_of(t), shape)) for t in node.reads}
            )
        return op.fold(node) if op.fold else None

    def at(self, node: Node) -> None:
        """What is built next stands for that node."""
        self.name, self.number = node.output.name, node.index

    def like(self, tensor: Tensor) -> Tensor:
        """A new tensor of the same type, quantisation and shape."""
        return Tensor(self.name, tensor.dtype, tensor.shape, tensor.quantization)

    def emit(self, op: str, *operands: Operand | None, result: Tensor | DType | None = None, **options: Any) -> Tensor:
        """The result is of that type, or like that tensor. By default it is like the first operand."""
        first = next(operand for operand in operands if isinstance(operand, Tensor))
        inputs = tuple(each if each is None or isinstance(each, Tensor) else _number(each, first) for each in operands)
        output = Tensor(self.name, result, ()) if isinstance(result, DType) else self.like(result or first)
        return self.add(Node(op, inputs, (output,), options))[0]

    def cast(self, x: Tensor, dtype: DType) -> Tensor:
        return x if x.dtype == dtype else self.emit("CAST", x, result=dtype)

    def reshape(self, x: Tensor, shape: Sequence[int]) -> Tensor:
        shape = tuple(shape)
        if math.prod(shape) != x.count or min(shape, default=0) < 0:
            raise InputError(f"{x} has {x.count} elements, and cannot take the shape {show_shape(shape)}")
        if x.is_constant:
            limits.check_tensor(replace(x, shape=shape))
            return replace(x, shape=shape, data=values_of(x).reshape(shape))
        return x if shape == x.shape else self.emit("RESHAPE", x, indices(shape), new_shape=shape)

    def transpose(self, x: Tensor, order: Sequence[int]) -> Tensor:
        return x if list(order) == list(range(len(x.shape))) else self.emit("TRANSPOSE", x, indices(order))

    def move_axis(self, x: Tensor, source: int, target: int) -> Tensor:
        order = list(range(len(x.shape)))
        order.insert(target % len(x.shape), order.pop(source))
        return self.transpose(x, order)

    def part(self, x: Tensor, axis: int, start: int, size: int) -> Tensor:
        starts, sizes = [0] * len(x.shape), list(x.shape)
        starts[axis], sizes[axis] = start, size
        return self.box(x, starts, sizes)

    def box(self, x: Tensor, starts: Sequence[int], sizes: Sequence[int]) -> Tensor:
        return x if tuple(sizes) == x.shape else self.emit("SLICE", x, indices(starts), indices(sizes))

    def pick(self, x: Tensor, axis: int, ranges: range) -> Tensor:
        """Those indices along an axis."""
        if ranges.step == 1 or len(ranges) < 2:
            return self.part(x, axis, ranges.start if ranges else 0, len(ranges))
        starts, ends, steps = [0] * len(x.shape), list(x.shape), [1] * len(x.shape)
        end = ranges[-1] + (1 if ranges.step > 0 else -1)
        starts[axis], ends[axis], steps[axis] = ranges.start, max(end, 0), ranges.step
        return self.emit("STRIDED_SLICE", x, *map(indices, (starts, ends, steps)), end_mask=(end < 0) << axis)

    def split(self, x: Tensor, axis: int, sizes: Sequence[int]) -> tuple[Tensor, ...]:
        if len(sizes) == 1 and sizes[0] == x.shape[axis]:
            return (x,)
        outputs = tuple(self.like(x) for _ in sizes)
        return self.add(Node("SPLIT_V", (x, indices(sizes), indices(axis)), outputs, {"num_splits": len(sizes)}))

    def concatenate(self, parts: Sequence[Tensor], axis: int) -> Tensor:
        filled = [part for part in parts if part.shape[axis]] or parts[:1]
        return filled[0] if len(filled) == 1 else self.emit("CONCATENATION", *filled, axis=axis)

    def gather(self, x: Tensor, axis: int, picks: ArrayLike) -> Tensor:
        return self.emit("GATHER", x, indices(picks), axis=axis)

    def pad(self, x: Tensor, margins: Sequence[tuple[int, int]], value: Operand = 0) -> Tensor:
        if not np.any(margins):
            return x
        return self.emit("PAD", x, indices(margins)) if value == 0 else self.emit("PADV2", x, indices(margins), value)

    def reduce(self, op: str, x: Tensor, axes: Sequence[int], keeps_axes: bool = True) -> Tensor:
        if op in _OF_NOTHING and not all(x.shape[axis] for axis in axes):
            x = self.pad(x, [(0, int(axis in axes and not size)) for axis, size in enumerate(x.shape)], _OF_NOTHING[op])
        return self.emit(op, x, indices(axes), keep_dims=keeps_axes) if axes else x

    def compare(self, op: str, first: Operand, second: Operand) -> Tensor:
        return self.emit(op, first, second, result=DType.BOOL)

    def select(self, condition: Tensor, chosen: Tensor, otherwise: Operand) -> Tensor:
        other = otherwise if isinstance(otherwise, Tensor) else _number(otherwise, chosen)
        return self.emit("SELECT_V2", condition, chosen, other, result=chosen)

    def clamp(self, x: Tensor, low: float, high: float) -> Tensor:
        if x.dtype is DType.FLOAT32 and (low, high) in CLAMP_NAMES:
            return self.emit(CLAMP_NAMES[low, high], x)
        x = x if low == -math.inf else self.emit("MAXIMUM", x, low)
        return x if high == math.inf else self.emit("MINIMUM", x, high)

    def to_image(self, x: Tensor) -> Tensor:
        """[N,C,H,W] as [N,H,W,C], and [N,C,L] as [N,L,1,C]."""
        x = self.move_axis(x, 1, -1)
        return self.reshape(x, (*x.shape[:2], 1, x.shape[2])) if len(x.shape) == 3 else x

    def from_image(self, image: Tensor, rank: int) -> Tensor:
        shape: Shape = (*image.shape[:2], image.shape[3]) if rank == 3 else image.shape
        return self.move_axis(self.reshape(image, shape), -1, 1)


CLAMP_NAMES: dict[tuple[float, float], str] = {(0, math.inf): "RELU", (0, 6): "RELU6", (-1, 1): "RELU_N1_TO_1"}
"""The clamps that are operators, and that a layer can have as its fused activation."""


def _number(value: float, beside: Tensor) -> Tensor:
    return constant(value, beside.dtype, quantization=beside.quantization)

"""Operators that pick slices by index.

Constant indices are checked here. Others are checked by the kernel, which ends the inference with AP_BAD_INDEX.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from planner.ir.errors import InputError
from planner.ir.graph import Array, Node, Shape, Tensor
from planner.ops.arguments import axis_within, index_tensor
from planner.ops.definition import Op
from planner.ops.freedoms import Freedom, Freedoms, Order, fewer_axes, with_options


@dataclass(frozen=True)
class Gather:
    """The source is [batches, blocks, *limits, inner] and the output [batches, blocks, picks, inner]."""

    node: Node
    source: Tensor
    indices: Tensor
    batch_axes: int
    axis: int
    """The first of those that an index counts along."""
    depth: int
    """How many numbers make an index."""
    pick_shape: Shape

    @property
    def shape(self) -> Shape:
        return (*self.source.shape[: self.axis], *self.pick_shape, *self.source.shape[self.axis + self.depth :])

    @property
    def limits(self) -> Shape:
        return self.source.shape[self.axis : self.axis + self.depth]

    @property
    def sizes(self) -> tuple[int, int, int, int]:
        """The output's batches, blocks, picks and inner."""
        shape = self.source.shape
        groups = shape[: self.batch_axes], shape[self.batch_axes : self.axis], shape[self.axis + self.depth :]
        batches, blocks, inner = map(math.prod, groups)
        return batches, blocks, math.prod(self.pick_shape), inner

    def known_picks(self) -> Array | None:
        """For each batch entry, the numbers of the slices that it takes, if they are constant."""
        if not self.indices.is_constant:
            return None
        values = np.asarray(self.indices.data, np.int64).reshape(-1, self.depth)
        outside = ((values < 0) | (values >= self.limits)).any(axis=1)
        if outside.any():
            raise InputError(f"{self.node}: the index {values[outside][0].tolist()} lies outside {self.source}")
        return np.asarray(np.ravel_multi_index(tuple(values.T), self.limits)).reshape(self.sizes[0], -1)


def _gather(node: Node) -> Gather:
    source, indices = node.input(0), index_tensor(node, 1)
    axis, batch_axes = (
        axis_within(node, node.options.get("axis", 0), len(source.shape)),
        node.options.get("batch_dims", 0),
    )
    batch_axes += len(indices.shape) if batch_axes < 0 else 0
    if not 0 <= batch_axes <= axis or source.shape[:batch_axes] != indices.shape[:batch_axes]:
        raise InputError(f"{node}: {source} and {indices} do not share {batch_axes} batch axes before axis {axis}")
    return Gather(node, source, indices, batch_axes, axis, 1, indices.shape[batch_axes:])


def entry_node(source: Tensor, number: Tensor, target: Tensor, index: int | None) -> Node:
    """Takes the entry of that number on the source's first axis."""
    return Node("GATHER", (source, number), (target,), {"axis": 0, "batch_dims": 0}, index=index)


def picks_on_first_axis(node: Node) -> bool:
    """Whether it is a GATHER of one entry of its source's first axis."""
    return node.op == "GATHER" and node.input(1).count == 1 and _gather(node).axis == 0


def _gather_nd(node: Node) -> Gather:
    source, indices = node.input(0), index_tensor(node, 1)
    if not indices.shape or not 0 < indices.shape[-1] <= len(source.shape):
        raise InputError(f"{node}: the last axis of {indices} does not hold an index into {source}")
    return Gather(node, source, indices, 0, 0, indices.shape[-1], indices.shape[:-1])


def _embedding(node: Node) -> Gather:
    source, indices = node.input(1), index_tensor(node, 0)
    if len(source.shape) < 2 or len(indices.shape) != 1:
        raise InputError(f"{node} needs a list of indices and a table of rank 2 or more, not {indices} and {source}")
    return Gather(node, source, indices, 0, 0, 1, indices.shape)


def _fold(gather: Gather) -> list[Array] | None:
    if not gather.source.is_constant or gather.source.dtype != gather.node.output.dtype or 0 in gather.shape:
        return None
    picks, (batches, blocks, _, inner) = gather.known_picks(), gather.sizes
    if picks is None:
        return None
    slices = np.asarray(gather.source.data).reshape(batches, blocks, -1, inner)
    return [np.take_along_axis(slices, picks[:, None, :, None], axis=2)]


def _gather_freedoms(node: Node) -> list[Freedom]:
    """A list of indices keeps its axis, and a single one drops it."""
    gather = _gather(node)

    def steer(order: Order) -> Node:
        return with_options(node, axis=order.index(gather.axis))

    dropped = [] if gather.pick_shape else [gather.axis]
    return [] if gather.batch_axes or len(gather.pick_shape) > 1 else [fewer_axes(node, dropped, steer)]


@dataclass(frozen=True, kw_only=True)
class Gatherer(Op):
    parse: Callable[[Node], Gather]


def _gatherer(name: str, parse: Callable[[Node], Gather], types: str = "any", freedoms: Freedoms | None = None) -> Op:
    return Gatherer(
        name,
        infer=lambda node: [parse(node).shape],
        fold=lambda node: _fold(parse(node)),
        types=types,
        freedoms=freedoms,
        parse=parse,
    )


OPS = (
    _gatherer("GATHER", _gather, freedoms=_gather_freedoms),
    _gatherer("GATHER_ND", _gather_nd),
    _gatherer("EMBEDDING_LOOKUP", _embedding, "any; int8 or int4 to float32"),
)

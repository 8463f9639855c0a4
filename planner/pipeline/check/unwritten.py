"""Some of TFLite Micro's custom operators leave a part of their outputs as it was, so it cannot judge that part."""

from collections.abc import Iterator, Sequence

import numpy as np

from planner.ir.graph import Array, Graph, Tensor
from planner.ops import definitions
from planner.ops.shipped import Shipped
from planner.pipeline.check.references import computed_from

Pair = tuple[Tensor, bytes, bytes]
"""A tensor, with the plan's bytes and the reference's."""


def as_written(graph: Graph, pairs: Sequence[Pair]) -> Iterator[Pair]:
    """With 0 for what may be unwritten. If that differed, a tensor computed from it counts only where it is equal."""
    masks = dict(_masks(graph, {tensor: wanted for tensor, _, wanted in pairs}))
    unsure: set[Tensor] = set()
    for tensor, got, wanted in pairs:
        if tensor in unsure and got != wanted:
            continue
        if tensor in masks and len(got) == len(wanted):
            ours, theirs = (np.frombuffer(data, tensor.dtype.numpy) for data in (got, wanted))
            if (ours != theirs)[masks[tensor]].any():
                unsure |= computed_from(graph, tensor)
            yield tensor, np.where(masks[tensor], 0, ours).tobytes(), np.where(masks[tensor], 0, theirs).tobytes()
        else:
            yield tensor, got, wanted


def _masks(graph: Graph, wanted: dict[Tensor, bytes]) -> Iterator[tuple[Tensor, Array]]:
    for node in graph.nodes:
        op = definitions().get(node.op)
        if isinstance(op, Shipped) and op.unwritten and (last := node.outputs[-1]) in wanted:
            masks = op.unwritten(node, np.frombuffer(wanted[last], last.dtype.numpy))
            yield from ((tensor, mask) for tensor, mask in zip(node.outputs, masks, strict=True) if mask.any())

"""TRANSPOSE_CONV, gathered: each output pixel sums the inputs that would spread to it, so rows stream as they are."""

from dataclasses import replace

import numpy as np

from planner.ir.errors import UnsupportedError
from planner.ir.graph import Node
from planner.ir.task import Access, Task
from planner.kernels.lowering import Lowering
from planner.kernels.sliding import Sliding
from planner.kernels.weighted.general_layer import GeneralLayer, layer_task
from planner.kernels.weighted.general_walk import Form
from planner.ops.weighted.transpose_conv import spread_window
from planner.ops.window import Window


def _lower(node: Node, lowering: Lowering) -> list[Task]:
    source = node.input(2)
    if not source.count:
        raise UnsupportedError(f"{node} with an empty input")
    batches, height, width, depth = source.shape
    sliding = Sliding(source, batches, height, width, depth, spread_window(node, 1), spread_window(node, 2))
    _, out_height, out_width, channels = node.output.shape
    if sliding.height == out_height == sliding.y.size == 1:
        sliding = replace(sliding, height=sliding.width, width=1, y=sliding.x, x=Window())
        out_height, out_width = out_width, 1
    window = sliding.params() | {"out_height": out_height, "out_width": out_width}
    layer = GeneralLayer(node, source, node.input(1), node.optional(3), channels)
    return [layer_task(layer, Form.TRANSPOSED, window, _read(sliding, out_height), lowering.cpu)]


def _read(sliding: Sliding, out_height: int) -> Access:
    batch, row = np.divmod(np.arange(sliding.batches * out_height), out_height)
    edges = ((row + sliding.y.before - behind) // sliding.y.stride + 1 for behind in (sliding.y.size, 0))
    first, end = (batch * sliding.height + np.clip(edge, 0, sliding.height) for edge in edges)
    return Access(sliding.source, sliding.source.size_bytes // (sliding.batches * sliding.height), first, end)


LOWERINGS = {"TRANSPOSE_CONV": _lower}

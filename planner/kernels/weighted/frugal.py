"""Narrows a processor's offers for an int8 layer to those that flash can afford.

The fastest kernels read one stream in which weights, bias and scales alternate. Layers that share only their weights,
as the time steps of an unrolled GRU do, would each store that stream, so they take a kernel that keeps them apart.
"""

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from planner.ir.graph import Array
from planner.ir.task import Param, Task
from planner.kernels.int8.layer import Int8Layer
from planner.kernels.lowering import Lowering
from planner.kernels.portable import convolution as conv_portable
from planner.machine.processor import Feature
from planner.options import Thrift

WORTH_SHARING_BYTES = 4096
"""Copies of weights that take less in all are cheaper than a second kernel."""
AS_SMALL = 1.05


def frugal(layer: Int8Layer, lowering: Lowering, fastest: Callable[[], list[Task]]) -> list[Task]:
    """`fastest` gives the processor's offers, the fastest first, as the result is.

    It is empty if the weights are shared and no offer keeps them apart. The general layer does.
    """
    thrift = lowering.thrift(layer.node)
    lanes = conv_portable.HOST_LANES if lowering.cpu.has(Feature.HOSTED) else conv_portable.LANES
    tasks = conv_portable.tasks(layer, lanes) if Thrift.SMALL_CODE in thrift else fastest()
    if Thrift.EXPANDED not in thrift and lowering.repeated_bytes(layer.node) >= WORTH_SHARING_BYTES:
        tasks = list(filter(_keeps_weights_apart, tasks))
    if Thrift.SMALL_CONSTANTS in thrift and tasks:
        sizes = [sum(array.nbytes for _, array in _arrays(task.params)) for task in tasks]
        first_small = next(at for at, size in enumerate(sizes) if size <= AS_SMALL * min(sizes))
        tasks = tasks[first_small:]
    return tasks


def _keeps_weights_apart(task: Task) -> bool:
    return {"weights", "bias"} <= {name for name, _ in _arrays(task.params)}


def _arrays(params: Mapping[str, Param]) -> Iterator[tuple[str, Array]]:
    for name, value in params.items():
        if isinstance(value, np.ndarray):
            yield name, value
        elif isinstance(value, Mapping):
            yield from _arrays(value)

"""Merges elementwise tasks that together lead from one byte to one byte into a single table lookup.

The values on the way may be of any type, and may fork and join: DEQUANTIZE, SQRT, QUANTIZE becomes one table, and so
does x * LOGISTIC(x). Only tensors that nothing else reads disappear. The merged task gives the bytes that the others
give with a C library that rounds correctly.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from planner.ir.graph import Array, Tensor
from planner.ir.task import Copy, Task, Work
from planner.kernels.elementwise.tasks import LOOKUP, lookup
from planner.ops import definitions
from planner.ops.elementwise.formula import Elementwise, tabulate, varying_inputs
from planner.ops.numeric.stored import every_byte

_MAX_OPEN_TENSORS = 4
"""A search gives up once it depends on more tensors than this, which keeps long sums of many inputs linear."""


def fuse_tables(work: Sequence[Work], outputs: Collection[Tensor]) -> list[Work]:
    readers: defaultdict[Tensor, list[Work]] = defaultdict(list)
    for item in work:
        for tensor in _sources(item):
            readers[tensor].append(item)
    links = {_target(item): (place, item) for place, item in enumerate(work) if _is_link(item)}
    private = {tensor: link for tensor, link in links.items() if tensor not in outputs}
    replacements: dict[Work, Work | None] = {}
    for target, (_, last) in reversed(links.items()):
        if last in replacements or not isinstance(last, Task) or target.dtype.item_bytes != 1:
            continue
        region = _region(last, private, readers)
        tasks = [item for item in region if isinstance(item, Task)]
        if len(tasks) > 1 and (table := _table(region)) is not None:
            replacements |= dict.fromkeys(region)
            source = _sources(region[0])[0]
            replacements[last] = lookup(last.node, source, target, table, tasks[0].units)
    return [kept for item in work if (kept := replacements.get(item, item))]


def _sources(item: Work) -> list[Tensor]:
    if isinstance(item, Copy):
        return [item.source]
    return list(dict.fromkeys(read.tensor for read in item.reads if not read.tensor.is_constant))


def _target(item: Work) -> Tensor:
    return item.target if isinstance(item, Copy) else item.writes[0].tensor


def _is_link(item: Work) -> bool:
    """Whether each element that it writes is one known function of the same element of its sources."""
    if isinstance(item, Copy):
        source, target = item.source, item.target
        maps = source.size_bytes == target.size_bytes == item.size_bytes and source.count == target.count
    else:
        definition = definitions().get(item.node.op)
        if not isinstance(definition, Elementwise):
            return False
        maps = item.kernel == LOOKUP or bool(varying_inputs(item.node) and definition.formula(item.node).evaluate)
    return maps and bool(_sources(item)) and not any(t.is_variable for t in (*_sources(item), _target(item)))


def _region(
    last: Task, private: Mapping[Tensor, tuple[int, Work]], readers: Mapping[Tensor, Sequence[Work]]
) -> list[Work]:
    """The most links, in order, that end in this one and read just one other tensor, which is of bytes."""
    taken: dict[Work, None] = {last: None}
    needed, size = dict.fromkeys(_sources(last)), 0
    while len(needed) <= _MAX_OPEN_TENSORS:
        latest = max(needed, key=lambda tensor: private[tensor][0] if tensor in private else -1)
        if len(needed) == 1 and latest.dtype.item_bytes == 1:
            size = len(taken)
        if latest not in private or not all(reader in taken for reader in readers[latest]):
            break
        del needed[latest]
        taken[private[latest][1]] = None
        needed |= dict.fromkeys(_sources(private[latest][1]))
    return list(taken)[:size][::-1]


def _table(region: Sequence[Work]) -> Array | None:
    (source,) = _sources(region[0])
    values = {source: every_byte(source.dtype)}
    for item in region:
        result = _apply(item, values)
        if result is None:
            return None
        values[_target(item)] = result.view(_target(item).dtype.numpy)
    return values[_target(region[-1])]


def _apply(item: Work, values: Mapping[Tensor, Array]) -> Array | None:
    if isinstance(item, Copy):
        return values[item.source]
    if item.kernel == LOOKUP:
        return np.asarray(np.asarray(item.params["table"])[values[item.reads[0].tensor].view(np.uint8)])
    definition = definitions()[item.node.op]
    assert isinstance(definition, Elementwise)
    return tabulate(item.node, definition.formula(item.node), values)

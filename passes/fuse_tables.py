"""Merges chains of elementwise tasks that lead from one byte to one byte into a single table lookup.

The values on the way may be of any type, so DEQUANTIZE, SQRT, QUANTIZE becomes one table too. A chain passes only
through tensors that nothing else reads, and the merged task gives the same bytes.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from planner.ir.graph import Array, Tensor
from planner.ir.task import Copy, Task, Work
from planner.ops import definitions
from planner.ops.elementwise import LOOKUP, Elementwise, every_byte, lookup, sole_source, tabulate


@dataclass(frozen=True)
class _Chain:
    """A tensor as a function of a byte of `source`, and the work that computes it."""

    source: Tensor
    values: Array
    work: tuple[Work, ...]
    units: int


def fuse_tables(work: Sequence[Work], outputs: Collection[Tensor]) -> list[Work]:
    readers = Counter(tensor for item in work for tensor in _read_by(item))
    chains: dict[Tensor, _Chain] = {}
    replacements: dict[Work, Work | None] = {}
    for item in work:
        link = _link(item)
        if link is None:
            continue
        source, target = link
        is_private = readers[source] == 1 and source not in outputs
        chain = _extend(chains.get(source) if is_private else None, item, source, target)
        if chain is None:
            continue
        chains[target] = chain
        if len(chain.work) > 1 and target.dtype.item_bytes == 1:
            replacements |= dict.fromkeys(chain.work)
            replacements[item] = lookup(item.node, chain.source, target, chain.values, chain.units)
    return [kept for item in work if (kept := replacements.get(item, item))]


def _read_by(item: Work) -> list[Tensor]:
    return [item.source] if isinstance(item, Copy) else list(dict.fromkeys(read.tensor for read in item.reads))


def _link(item: Work) -> tuple[Tensor, Tensor] | None:
    """The tensors between which the work maps each element on its own, if it does."""
    if isinstance(item, Copy):
        source, target = item.source, item.target
        is_link = source.size_bytes == target.size_bytes == item.size_bytes and source.count == target.count
    else:
        sources = [tensor for tensor in _read_by(item) if not tensor.is_constant]
        if len(sources) != 1 or not isinstance(definitions().get(item.node.op), Elementwise):
            return None
        source, target = sources[0], item.writes[0].tensor
        is_link = item.kernel == LOOKUP or sole_source(item.node) is not None
    return (source, target) if is_link and not (source.is_variable or target.is_variable) else None


def _extend(chain: _Chain | None, item: Work, source: Tensor, target: Tensor) -> _Chain | None:
    if chain is None:
        if source.dtype.item_bytes != 1 or not isinstance(item, Task):
            return None
        chain = _Chain(source, every_byte(source.dtype), (), item.units)
    values = _apply(item, chain.values, target)
    return None if values is None else _Chain(chain.source, values, (*chain.work, item), chain.units)


def _apply(item: Work, values: Array, target: Tensor) -> Array | None:
    if isinstance(item, Copy):
        return values.view(target.dtype.numpy)
    if item.kernel == LOOKUP:
        return np.asarray(np.asarray(item.params["table"])[values.view(np.uint8)]).view(target.dtype.numpy)
    definition, source = definitions()[item.node.op], sole_source(item.node)
    assert isinstance(definition, Elementwise) and definition.formula and source
    return tabulate(item.node, definition.formula(item.node), source, values)

"""Shortens what passes between counted loops.

Two of which one reads the other's list become one, and a list of which only the last entry is read becomes that entry.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from passes.graph.counted_loops import CountedLoop
from passes.graph.simplify import drop_dead
from passes.graph.walk import at_every_depth
from planner.ir.graph import Graph, Node, Tensor
from planner.ops.families import RESHAPES
from planner.ops.movement.reshape import reshape_node
from planner.ops.movement.slices import taken_box

Item = TypeVar("Item")


@at_every_depth
def fuse_scans(graph: Graph) -> Graph:
    """The graph must have been simplified."""
    while shorter := next(_shortenings(graph), None):
        graph = drop_dead(shorter)
    return graph


def _shortenings(graph: Graph) -> Iterator[Graph]:
    for scan in filter(None, map(CountedLoop.of, graph.nodes)):
        for slot, items in enumerate(scan.node.outputs):
            entry, path = scan.entry(slot), _only_path(graph, items)
            if entry is None or not path:
                continue
            if (second := CountedLoop.of(path[-1])) and (fused := _fused(graph, scan, slot, path, second)):
                yield fused
            elif _takes_last(path[-1], entry.count):
                yield _with_last_only(graph, scan, slot, entry, path)


def _only_path(graph: Graph, tensor: Tensor) -> list[Node]:
    """Through reshapes to the one node that reads the tensor's bytes; empty if there are several or none."""
    path: list[Node] = []
    while graph.is_private(tensor):
        path += graph.readers(tensor)
        if path[-1].op not in RESHAPES:
            return path
        tensor = path[-1].output
    return []


def _takes_last(node: Node, count: int) -> bool:
    box = taken_box(node)
    if box is None or node.output.count != count:
        return False
    first = np.ravel_multi_index([side.start for side in box], node.input(0).shape)
    return bool(first == node.input(0).count - count)


def _with_last_only(graph: Graph, scan: CountedLoop, slot: int, entry: Tensor, path: list[Node]) -> Graph:
    node, (condition, body) = scan.node, scan.node.subgraphs
    unread, tested, last = (Tensor(entry.name, entry.dtype, entry.shape, entry.quantization) for _ in range(3))
    start = replace(unread, data=np.zeros(entry.shape, entry.dtype.numpy))
    body = replace(body, inputs=_put(body.inputs, slot, unread), outputs=_put(body.outputs, slot, entry))
    subgraphs = replace(condition, inputs=_put(condition.inputs, slot, tested)), drop_dead(body)
    loop = replace(node, inputs=_put(node.inputs, slot, start), outputs=_put(node.outputs, slot, last))
    changes = {node: replace(loop, subgraphs=subgraphs), path[-1]: reshape_node(last, path[-1].output, path[-1].index)}
    return replace(graph, nodes=tuple(changes.get(each, each) for each in graph.nodes if each not in path[:-1]))


def _fused(graph: Graph, first: CountedLoop, given: int, path: list[Node], second: CountedLoop) -> Graph | None:
    """The loop takes the second one's place, so nothing before that may wait for the first."""
    sequence = path[-2].output if len(path) > 1 else first.node.outputs[given]
    taken = second.node.reads.index(sequence)
    takers, entry = second.takers(taken), first.entry(given)
    unread = second.node.outputs[taken]
    if first.turns != second.turns or not takers or second.node.reads.count(sequence) > 1:
        return None
    if graph.readers(unread) or unread in graph.outputs or not set(first.body.inputs).isdisjoint(second.body.inputs):
        return None
    earlier = (node for node in graph.nodes[: graph.nodes.index(second.node) + 1] if node is not path[0])
    if any(tensor in first.node.outputs for node in earlier for tensor in node.reads):
        return None
    if path[0] is second.node and sum(tensor in first.node.outputs for tensor in second.node.reads) > 1:
        return None
    assert entry

    def joined(ours: Sequence[Item], theirs: Sequence[Item]) -> tuple[Item, ...]:
        return (*ours[:given], *ours[given + 1 :], *theirs[:taken], *theirs[taken + 1 :])

    later = [reshape_node(entry, node.output, node.index) if node in takers else node for node in second.body.nodes]
    inputs, outputs = joined(first.body.inputs, second.body.inputs), joined(first.body.outputs, second.body.outputs)
    body = replace(first.body, nodes=(*first.body.nodes, *later), inputs=inputs, outputs=outputs)
    condition = first.node.subgraphs[0]
    condition = replace(condition, inputs=joined(condition.inputs, [replace(t) for t in second.body.inputs]))
    loop = replace(
        second.node,
        inputs=joined(first.node.inputs, second.node.inputs),
        outputs=joined(first.node.outputs, second.node.outputs),
        subgraphs=(condition, drop_dead(body)),
    )
    nodes = (loop if node is second.node else node for node in graph.nodes if node not in (first.node, *path[:-1]))
    return replace(graph, nodes=tuple(nodes))


def _put(items: Sequence[Item], slot: int, item: Item) -> tuple[Item, ...]:
    return (*items[:slot], item, *items[slot + 1 :])

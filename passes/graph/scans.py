"""Runs stacked recurrent loops a time step at a time, so that the sequence between two layers never exists whole.

A *scan* is a WHILE whose counters run from 0 to a constant. It takes entry i of a *sequence* on turn i, and gives entry
i of a *list*. Two scans of which one reads the other's list become one, and a list of which only the last entry is read
becomes that entry.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from passes.graph.simplify import drop_dead, has_effects
from passes.graph.walk import at_every_depth
from planner.ir.graph import DType, Graph, Node, Tensor
from planner.ops.families import RESHAPES
from planner.ops.movement.gather import picks_on_first_axis
from planner.ops.movement.reshape import reshape_node
from planner.ops.movement.slices import taken_box
from planner.ops.numeric.clamping import has_activation

Item = TypeVar("Item")


@dataclass(frozen=True, eq=False)
class _Scan:
    node: Node
    counters: tuple[int, ...]
    """Slots, like the other numbers here."""
    turns: int

    @staticmethod
    def of(node: Node) -> "_Scan | None":
        if node.op != "WHILE" or has_effects(node):
            return None
        condition, body = node.subgraphs
        counters = tuple(slot for slot, start in enumerate(node.reads) if _holds(start, 0) and _counts(body, slot))
        turns = _limit(condition, condition.outputs[0], [condition.inputs[slot] for slot in counters])
        return _Scan(node, counters, turns) if turns and turns > 1 else None

    @property
    def body(self) -> Graph:
        return self.node.subgraphs[1]

    def _is_turn(self, tensor: Tensor) -> bool:
        return _before_reshapes(self.body, tensor) in [self.body.inputs[slot] for slot in self.counters]

    def takers(self, slot: int) -> tuple[Node, ...]:
        """The nodes that take the turn's entry of a sequence. There are none unless that is all it is used for."""
        sequence, body = self.body.inputs[slot], self.body
        if (
            body.outputs[slot] is not sequence
            or body.outputs.count(sequence) > 1
            or sequence.shape[:1] != (self.turns,)
        ):
            return ()
        readers = body.readers(sequence)
        is_taken = all(picks_on_first_axis(node) and self._is_turn(node.input(1)) for node in readers)
        return readers if is_taken else ()

    def entry(self, slot: int) -> Tensor | None:
        """What the turn gives to a list that nothing else in the loop looks at."""
        body, before, after = self.body, self.body.inputs[slot], self.body.outputs[slot]
        update = body.producer(after)
        if update is None or update.op != "DYNAMIC_UPDATE_SLICE" or update.input(0) is not before:
            return None
        entry, corner = update.input(1), body.producer(update.input(2))
        is_alone = body.is_private(before) and not body.readers(after) and body.outputs.count(after) == 1
        if not is_alone or before.shape != (self.turns, *entry.shape[1:]) or entry.shape[0] != 1:
            return None
        # The entry spans every other axis, where any start is clamped to 0.
        starts_at_turn = corner is not None and corner.op == "CONCATENATION" and self._is_turn(corner.input(0))
        return entry if starts_at_turn else None


@at_every_depth
def fuse_scans(graph: Graph) -> Graph:
    """The graph must have been simplified."""
    while shorter := next(_shortenings(graph), None):
        graph = drop_dead(shorter)
    return graph


def _shortenings(graph: Graph) -> Iterator[Graph]:
    for scan in filter(None, map(_Scan.of, graph.nodes)):
        for slot, items in enumerate(scan.node.outputs):
            entry, path = scan.entry(slot), _only_path(graph, items)
            if entry is None or not path:
                continue
            if (second := _Scan.of(path[-1])) and (fused := _fused(graph, scan, slot, path, second)):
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


def _with_last_only(graph: Graph, scan: _Scan, slot: int, entry: Tensor, path: list[Node]) -> Graph:
    node, (condition, body) = scan.node, scan.node.subgraphs
    unread, tested, last = (Tensor(entry.name, entry.dtype, entry.shape, entry.quantization) for _ in range(3))
    start = replace(unread, data=np.zeros(entry.shape, entry.dtype.numpy))
    body = replace(body, inputs=_put(body.inputs, slot, unread), outputs=_put(body.outputs, slot, entry))
    subgraphs = replace(condition, inputs=_put(condition.inputs, slot, tested)), drop_dead(body)
    loop = replace(node, inputs=_put(node.inputs, slot, start), outputs=_put(node.outputs, slot, last))
    changes = {node: replace(loop, subgraphs=subgraphs), path[-1]: reshape_node(last, path[-1].output, path[-1].index)}
    return replace(graph, nodes=tuple(changes.get(each, each) for each in graph.nodes if each not in path[:-1]))


def _fused(graph: Graph, first: _Scan, given: int, path: list[Node], second: _Scan) -> Graph | None:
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


def _number(tensor: Tensor) -> int | None:
    is_plain = tensor.is_constant and tensor.count == 1 and tensor.dtype in (DType.INT32, DType.INT64)
    return int(np.asarray(tensor.data).item()) if is_plain else None


def _holds(tensor: Tensor, value: int) -> bool:
    return _number(tensor) == value


def _before_reshapes(graph: Graph, tensor: Tensor) -> Tensor:
    while (node := graph.producer(tensor)) and node.op in RESHAPES:
        tensor = node.input(0)
    return tensor


def _counts(body: Graph, slot: int) -> bool:
    """Whether each turn adds 1 to that value."""
    step = body.producer(body.outputs[slot])
    if step is None or step.op != "ADD" or has_activation(step):
        return False
    return any(one is body.inputs[slot] and _holds(other, 1) for one, other in (step.reads, step.reads[::-1]))


def _limit(condition: Graph, goes_on: Tensor, counters: list[Tensor]) -> int | None:
    """The turn at which the condition fails, if it only holds counters against constants."""
    node = condition.producer(goes_on)
    if node and node.op == "LESS" and node.input(0) in counters:
        return _number(node.input(1))
    if node and node.op == "LOGICAL_AND":
        first, second = (_limit(condition, tensor, counters) for tensor in node.reads)
        return None if first is None or second is None else min(first, second)
    return None

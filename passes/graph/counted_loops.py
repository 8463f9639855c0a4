"""Recognises the WHILE that Keras and ONNX make of a recurrent layer.

Its counters run from 0 to a constant. It takes entry i of a *sequence* on turn i, and gives entry i of a *list*.
"""

from dataclasses import dataclass

import numpy as np

from passes.graph.simplify import has_effects
from planner.ir.graph import DType, Graph, Node, Tensor
from planner.ops.families import RESHAPES
from planner.ops.movement.gather import picks_on_first_axis
from planner.ops.numeric.clamping import has_activation


@dataclass(frozen=True, eq=False)
class CountedLoop:
    node: Node
    counters: tuple[int, ...]
    """Slots, like the other numbers here."""
    turns: int

    @staticmethod
    def of(node: Node) -> "CountedLoop | None":
        if node.op != "WHILE" or has_effects(node):
            return None
        condition, body = node.subgraphs
        counters = tuple(slot for slot, start in enumerate(node.reads) if _holds(start, 0) and _counts(body, slot))
        turns = _limit(condition, condition.outputs[0], [condition.inputs[slot] for slot in counters])
        return CountedLoop(node, counters, turns) if turns and turns > 1 else None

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

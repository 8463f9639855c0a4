"""SCAN: a loop that takes a row of each sequence, and gives a row of each list, on every turn.

A pass makes it of a counted WHILE, and no file can state it. Its body has no effects, and touches no variable.
"""

from dataclasses import dataclass
from typing import NamedTuple

from planner.ir.graph import Graph, Node, Tensor
from planner.ops.arguments import stored_shapes
from planner.ops.definition import Op

SCAN = "SCAN"


class Link(NamedTuple):
    """One of the loop's operands, and what stands for it in the body."""

    outer: Tensor
    inner: Tensor


@dataclass(frozen=True)
class Scan:
    turns: int
    sequences: tuple[Link, ...]
    """Turn i reads row i."""
    invariants: tuple[Link, ...]
    """Every turn reads all of it."""
    states: tuple[Link, ...]
    """The first turn reads it. Each later one reads its successor from the turn before."""
    successors: tuple[Tensor, ...]
    lists: tuple[Link, ...]
    """Turn i gives row i."""
    lasts: tuple[Link, ...]
    """The last turn gives it."""

    def node(self, body: Graph, index: int | None) -> Node:
        """Only the nodes and the number of `body` are used."""
        read, written = self.sequences + self.invariants + self.states, self.lists + self.lasts
        results = (*(link.inner for link in written), *self.successors)
        subgraph = Graph(body.nodes, tuple(link.inner for link in read), results, body.index)
        counts = {"sequences": len(self.sequences), "states": len(self.states), "lists": len(self.lists)}
        inputs, outputs = (tuple(link.outer for link in side) for side in (read, written))
        return Node(SCAN, inputs, outputs, {"turns": self.turns, **counts}, (subgraph,), index=index)

    @staticmethod
    def of(node: Node) -> "Scan":
        (body,) = node.subgraphs
        read, written = tuple(map(Link, node.reads, body.inputs)), tuple(map(Link, node.outputs, body.outputs))
        sequences, lists = node.options["sequences"], node.options["lists"]
        first_state = len(read) - node.options["states"]
        return Scan(
            node.options["turns"],
            sequences=read[:sequences],
            invariants=read[sequences:first_state],
            states=read[first_state:],
            successors=body.outputs[len(written) :],
            lists=written[:lists],
            lasts=written[lists:],
        )


OPS = (Op(SCAN, stored_shapes, types="any"),)

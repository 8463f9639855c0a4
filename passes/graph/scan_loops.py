"""Turns each counted WHILE over sequences into a SCAN, which holds one row of each and so streams with its neighbours.

The SCAN keeps only what its results depend on. A counter that merely picked the rows goes, and so do the first values
of a list.
"""

from dataclasses import replace

from passes.graph.counted_loops import CountedLoop
from passes.graph.simplify import drop_dead
from passes.graph.walk import at_every_depth
from planner.ir.graph import Graph, Node, Tensor
from planner.ops.control.scan import Link, Scan
from planner.ops.movement.reshape import reshape_node


@at_every_depth
def scan_loops(graph: Graph) -> Graph:
    """The graph must have been simplified."""
    nodes: list[Node] = []
    for node in graph.nodes:
        loop = CountedLoop.of(node)
        nodes += (loop and _is_plain(node) and _as_scan(loop, graph)) or [node]
    return graph if tuple(nodes) == graph.nodes else drop_dead(replace(graph, nodes=tuple(nodes)))


def _is_plain(node: Node) -> bool:
    inner = (tensor for graph in node.subgraphs[1].walk() for tensor in graph.tensors)
    is_stateless = not any(tensor.is_variable for tensor in (*node.reads, *inner))
    return is_stateless and all(tensor.count for tensor in node.reads)


def _as_scan(loop: CountedLoop, graph: Graph) -> list[Node]:
    """The SCAN, and a reshape for each wanted value that it leaves as it was. None unless it takes or gives rows."""
    node, body = loop.node, loop.body
    slots = range(len(node.outputs))
    fixed = [slot for slot in slots if body.outputs[slot] is body.inputs[slot]]
    wanted = [slot for slot, result in enumerate(node.outputs) if graph.readers(result) or result in graph.outputs]
    entries = {slot: entry for slot in slots if (entry := loop.entry(slot))}
    lists = [Link(node.outputs[slot], entries[slot]) for slot in wanted if slot in entries]
    lasts = [Link(node.outputs[slot], body.outputs[slot]) for slot in wanted if slot not in (*entries, *fixed)]
    rows = {slot: _row_of(body.inputs[slot]) for slot in fixed if loop.takers(slot)}
    if not (rows or lists) or not (lists or lasts):
        return []

    taken = {taker: reshape_node(rows[slot], taker.output, taker.index) for slot in rows for taker in loop.takers(slot)}
    body = replace(body, nodes=tuple(taken.get(each, each) for each in body.nodes))
    needed, read = _needed_for([link.inner for link in lists + lasts], body)
    whole = [slot for slot in slots if body.inputs[slot] in read]
    carried = [slot for slot in whole if slot not in fixed]
    scan = Scan(
        loop.turns,
        sequences=tuple(Link(node.input(slot), row) for slot, row in rows.items() if row in read),
        invariants=tuple(Link(node.input(slot), body.inputs[slot]) for slot in whole if slot in fixed),
        states=tuple(Link(node.input(slot), body.inputs[slot]) for slot in carried),
        successors=tuple(body.outputs[slot] for slot in carried),
        lists=tuple(lists),
        lasts=tuple(lasts),
    )
    unchanged = [reshape_node(node.input(slot), node.outputs[slot], node.index) for slot in wanted if slot in fixed]
    return [scan.node(needed, node.index), *unchanged]


def _row_of(sequence: Tensor) -> Tensor:
    return Tensor(sequence.name, sequence.dtype, sequence.shape[1:], sequence.quantization)


def _needed_for(results: list[Tensor], body: Graph) -> tuple[Graph, set[Tensor]]:
    """The part of the body that those depend on, in this turn or an earlier one, and the tensors that it uses."""
    while True:
        needed = drop_dead(replace(body, outputs=tuple(results)))
        read = {*results, *(tensor for node in needed.nodes for tensor in node.reads)}
        successors = (after for before, after in zip(body.inputs, body.outputs, strict=True) if before in read)
        if not (more := [tensor for tensor in successors if tensor not in results]):
            return needed, read
        results = results + more

"""The one walk into subgraphs. A pass is written for a single graph, and this takes it to those nested in it."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps

from planner.ir.graph import Graph, Node

Rewrite = Callable[[Graph], Graph]


def rewrite_subgraphs(node: Node, rewrite: Rewrite) -> Node:
    """The node with each of its own subgraphs rewritten, in order. If none changes, it is the same node."""
    subgraphs = tuple(map(rewrite, node.subgraphs))
    return node if subgraphs == node.subgraphs else replace(node, subgraphs=subgraphs)


def at_every_depth(rewrite: Rewrite) -> Rewrite:
    """Makes a rewrite of one graph reach all those nested in it, the innermost first."""

    @wraps(rewrite)
    def walk(graph: Graph) -> Graph:
        nodes = tuple(rewrite_subgraphs(node, walk) for node in graph.nodes)
        return rewrite(graph if nodes == graph.nodes else replace(graph, nodes=nodes))

    return walk

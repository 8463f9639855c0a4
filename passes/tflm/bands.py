"""Bands as TFLite Micro runs them: with sources that can be shared at its alignment, and short concatenations."""

from collections.abc import Sequence
from dataclasses import replace

from passes.memory.bands import Run, cut_into_bands
from planner.ir.graph import Node
from planner.ops.bands import with_rows
from planner.ops.movement.concatenation import joined_axis
from planner.tflm.arena import ALIGNMENT, MAX_CONCATENATION_INPUTS


def standard_bands(run: Run, edges: Sequence[int], backwards: bool = False) -> tuple[Node, ...]:
    """The nodes that replace those of a `standard` run."""
    nodes = cut_into_bands(run, edges, backwards, ALIGNMENT)
    bands, joins = nodes[: -len(run.outputs)], nodes[-len(run.outputs) :]
    return (*bands, *(part for join in joins for part in nested_concatenation(join)))


def nested_concatenation(node: Node) -> list[Node]:
    """The same result from concatenations of no more inputs than TFLite Micro takes."""
    parts, nodes = list(node.reads), []
    while len(parts) > MAX_CONCATENATION_INPUTS:
        axis = joined_axis(node) % len(node.output.shape)
        group = parts[:MAX_CONCATENATION_INPUTS]
        joined = with_rows(node.output, axis, range(sum(part.shape[axis] for part in group)))
        nodes.append(replace(node, inputs=tuple(group), outputs=(joined,)))
        parts[:MAX_CONCATENATION_INPUTS] = [joined]
    return [*nodes, replace(node, inputs=tuple(parts))]

"""Lets one operator do a part of its work as another."""

from dataclasses import replace

from planner.ir.graph import Node, Tensor
from planner.ir.task import Work
from planner.ops import definitions
from planner.ops.definition import Lowering


def lower_as(node: Node, op: str, inputs: tuple[Tensor, ...], output: Tensor, lowering: Lowering) -> list[Work]:
    lower = definitions()[op].lower
    assert lower
    return list(lower(replace(node, op=op, inputs=inputs, outputs=(output,), options={}), lowering))

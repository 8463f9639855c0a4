"""What memory buys: the same models planned at a few budgets, from the least that fits to the most that helps."""

import math
from collections.abc import Callable
from itertools import pairwise

from planner.pipeline.native import MAX_ARENA_BYTES
from planner.report.summary import Summary, Tradeoff

MAX_BUDGETS = 8
AMPLE = 1.01
"""A search leaves a little of its budget free, for packing."""
LEAST_STEP = 0.01
"""Two plans whose costs or arenas differ by less than this share have none between them that is worth a search."""


def curve(summary: Summary, replan: Callable[[int], Summary]) -> list[Tradeoff]:
    """By rising arena, each faster than the one before. Every point is a plan that was made and verified.

    It starts from both ends and the default plan, and then halves the gap over which the cost falls most.
    """
    points: dict[int, Tradeoff] = {}

    def add(budget_bytes: int) -> None:
        if budget_bytes not in points:
            planned = replan(budget_bytes)
            points[budget_bytes] = Tradeoff(budget_bytes, planned.arena_bytes, planned.cost)

    least = replan(0)
    add(least.arena_bytes)
    add(_round_up(replan(MAX_ARENA_BYTES).arena_bytes * AMPLE))
    add(summary.min_arena_bytes)
    scale = least.cost if summary.cycles else 1.0
    while len(points) < MAX_BUDGETS:
        gaps = [
            (low.cost - high.cost, _round_up(math.sqrt(low.budget_bytes * high.arena_bytes)), high.arena_bytes)
            for low, high in pairwise(sorted(points.values()))
            if high.arena_bytes > low.budget_bytes * (1 + LEAST_STEP) and low.cost - high.cost > LEAST_STEP * scale
        ]
        if not (wide := [(fall, budget) for fall, budget, end in gaps if budget < end]):
            break
        add(max(wide)[1])
    front: list[Tradeoff] = []
    for point in sorted(points.values(), key=lambda point: (point.arena_bytes, point.cost, point.budget_bytes)):
        if point.arena_bytes <= point.budget_bytes and (not front or point.cost < front[-1].cost):
            front.append(point)
    return front


def _round_up(size_bytes: float) -> int:
    """To a budget that is pleasant to type."""
    unit = 1024 if size_bytes > 16 * 1024 else 16
    return math.ceil(size_bytes / unit) * unit

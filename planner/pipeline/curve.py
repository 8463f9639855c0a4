"""What memory buys: the same models planned at a few budgets, from the least that fits to the most that helps."""

import math
from collections.abc import Callable

from planner.pipeline.native import MAX_ARENA_BYTES
from planner.report.summary import Summary, Tradeoff

BUDGETS_BETWEEN = 3
AMPLE = 1.01
"""A search leaves a little of its budget free, for packing."""


def curve(summary: Summary, replan: Callable[[int], Summary]) -> list[Tradeoff]:
    """By rising arena, each faster than the one before. Every point is a plan that was made and verified."""
    least, most = replan(0), replan(MAX_ARENA_BYTES).arena_bytes * AMPLE
    low = max(summary.min_arena_bytes, least.arena_bytes, 1)
    budgets = {_round_up(low * (most / low) ** (i / (BUDGETS_BETWEEN + 1))) for i in range(1, BUDGETS_BETWEEN + 2)}
    budgets |= {low, (least.arena_bytes + low) // 2} - {least.arena_bytes}
    points = [_point(least, least.arena_bytes), *(_point(replan(budget), budget) for budget in sorted(budgets))]
    front: list[Tradeoff] = []
    for point in sorted(points, key=lambda point: (point.arena_bytes, point.cost)):
        if point.arena_bytes <= point.budget_bytes and (not front or point.cost < front[-1].cost):
            front.append(point)
    return front


def _point(summary: Summary, budget_bytes: int) -> Tradeoff:
    return Tradeoff(budget_bytes, summary.arena_bytes, summary.cost)


def _round_up(size_bytes: float) -> int:
    """To a budget that is pleasant to type."""
    unit = 1024 if size_bytes > 16 * 1024 else 16
    return math.ceil(size_bytes / unit) * unit

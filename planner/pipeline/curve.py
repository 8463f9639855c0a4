"""What memory buys: the budgets worth choosing, from the least that fits to the knee, beyond which nothing is gained.

Every point is what `plan` gives for its budget. A plan changes with the budget only in steps, so the search looks for
the steps that save most, and moves each down to the least budget that it finds for it.
"""

import math
from collections.abc import Callable, Iterable
from functools import cache
from itertools import pairwise

from planner.pipeline.native import MAX_ARENA_BYTES
from planner.report.summary import Summary, Tradeoff

Replan = Callable[[int], Summary]

MAX_PROBES = 4
"""Budgets that are tried between the two ends."""
LEAST_STEP = 0.01
"""Two plans whose costs or arenas differ by less than this share have none between them that is worth a search."""
MARGINS = (0.0, 0.005, 0.01, 0.02, 0.04, 0.08, 0.16, 0.32)
"""A budget buys the smallest plan within 1% of a faster one that fits, so it may have to exceed that plan's arena."""


def curve(summary: Summary, sketch: Replan, replan: Replan) -> list[Tradeoff]:
    """By rising budget, each faster than the one before.

    `replan` plans as the command does. `sketch` may leave out the trade with flash, and only chooses the budgets.
    """
    sketch = cache(sketch)
    shares_searches = summary.cycles is not None  # which makes a budget near one that was tried almost free
    least_bytes = sketch(0).arena_bytes if shares_searches else summary.min_arena_bytes
    tried = {least_bytes, max(summary.min_arena_bytes, least_bytes), _knee(sketch)}
    scale = sketch(least_bytes).cost if shares_searches else 1.0
    for _ in range(MAX_PROBES):
        gaps = [
            (low.cost - high.cost, round(math.sqrt(low.budget_bytes * high.arena_bytes)))
            for low, high in pairwise(_points(sketch, tried))
            if high.arena_bytes > low.budget_bytes * (1 + LEAST_STEP) and low.cost - high.cost > LEAST_STEP * scale
        ]
        if not gaps:
            break
        budget_bytes = max(gaps)[1]
        tried |= {budget_bytes, sketch(budget_bytes).arena_bytes} if shares_searches else {budget_bytes}
    front = _front(_points(sketch, tried))
    return _front(_points(replan, (point.budget_bytes for point in front))) if shares_searches else front


def _knee(sketch: Replan) -> int:
    """The least budget found that is as good as any."""
    ample = sketch(MAX_ARENA_BYTES)
    budgets = (math.ceil(ample.arena_bytes * (1 + margin)) for margin in MARGINS)
    return next((budget for budget in budgets if sketch(budget).cost <= ample.cost), 2 * ample.arena_bytes)


def _points(replan: Replan, budgets: Iterable[int]) -> list[Tradeoff]:
    """Of the budgets that fit."""
    plans = ((budget_bytes, replan(budget_bytes)) for budget_bytes in sorted(budgets))
    return [Tradeoff(budget_bytes, plan.arena_bytes, plan.cost) for budget_bytes, plan in plans if plan.fits]


def _front(points: list[Tradeoff]) -> list[Tradeoff]:
    front: list[Tradeoff] = []
    for point in points:
        if not front or point.cost < front[-1].cost:
            front.append(point)
    return front

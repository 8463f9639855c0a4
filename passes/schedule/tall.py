"""Decides which tasks are too tall to follow row by row. A group with one of them is a loop (see `pacing`).

Rows that are placed one by one give the smallest arena, but cost a table entry and some planning each. So a few tall
tasks, as at the end of a detector, are still placed that way.
"""

from collections.abc import Sequence

from passes.memory.views import in_arena, variants
from planner.ir.limits import TALL_ROWS, rows_in, rows_read
from planner.ir.task import Task
from planner.machine.runner import MAX_CALLS

FEW_TASKS, FEW_ROWS, FEW_READS = 2, 4096, 1 << 20
"""That many tall tasks, with no more rows and reads than these in all, make no loops."""
SOME_ROWS = 32
"""Where flash is short, a task with more is tall."""
NARROW_ROW_BYTES = 256
"""So it is in any model with loops, if its rows are no longer than this. Such rings cost less than tables would."""
LEAST_CALL_BYTES = 64
"""In a model with loops, a call moves this much. Less would save a few bytes of each ring, and cost much time."""


class Tallness:
    def __init__(self, tasks: Sequence[Task], saves_flash: bool) -> None:
        rows = {task: max(map(rows_in, variants(task))) for task in tasks}
        tall = [task for task in tasks if rows[task] > TALL_ROWS]
        is_much = len(tall) > FEW_TASKS or sum(rows[task] for task in tall) > FEW_ROWS
        self._tasks: set[Task] = set()
        if saves_flash or is_much or sum(map(rows_read, tall)) > FEW_READS:
            others = (task for task in tasks if saves_flash or _row_bytes(task) <= NARROW_ROW_BYTES)
            self._tasks = {*tall, *(task for task in others if rows[task] > SOME_ROWS)}

    def __contains__(self, task: Task) -> bool:
        return task in self._tasks

    def least_band(self, task: Task) -> int:
        """With loops it does not depend on the height, and so neither do the rings."""
        if not self._tasks:
            return -(-task.units // MAX_CALLS)
        rows = max(LEAST_CALL_BYTES // _row_bytes(task), 1)
        return 1 << (rows.bit_length() - 1)


def _row_bytes(task: Task) -> int:
    return max([1, *(access.row_bytes for access in task.reads + task.writes if in_arena(access.tensor))])

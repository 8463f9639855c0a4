"""Decides which tasks are too tall to follow row by row. A group with one of them is a loop (see `pacing`).

Rows that are placed one by one give the smallest arena, but cost a table entry and some planning each. So a few tall
tasks, as at the end of a detector, are still placed that way.
"""

from collections.abc import Sequence

from passes.memory.views import in_arena, variants
from planner.ir.limits import TALL_ROWS, rows_in, rows_read
from planner.ir.task import Task
from planner.machine.runner import MAX_CALLS

FEW_ROWS = 8192
FEW_READS = 1 << 20
"""Tall tasks with no more rows and reads than these, in all, make no loops."""
THRIFTY_ROWS = 32
"""Where flash is short, a task is tall from here on."""
LEAST_CALL_BYTES = 64
"""In a model with loops, a call moves this much. Less would save a few bytes of each ring, and cost much time."""


class Tallness:
    def __init__(self, tasks: Sequence[Task], saves_flash: bool) -> None:
        least_rows = THRIFTY_ROWS if saves_flash else TALL_ROWS
        tall = [task for task in tasks if max(map(rows_in, variants(task))) > least_rows]
        is_much = saves_flash or sum(map(rows_in, tall)) > FEW_ROWS or sum(map(rows_read, tall)) > FEW_READS
        self._tasks = set(tall) if is_much else set()

    def __contains__(self, task: Task) -> bool:
        return task in self._tasks

    def least_band(self, task: Task) -> int:
        """With loops it does not depend on the height, and so neither do the rings."""
        if not self._tasks:
            return -(-task.units // MAX_CALLS)
        row_bytes = max((access.row_bytes for access in task.reads + task.writes if in_arena(access.tensor)), default=1)
        rows = max(LEAST_CALL_BYTES // max(row_bytes, 1), 1)
        return 1 << (rows.bit_length() - 1)

"""Copies of equal runs of bytes (`ap_copy_runs`), on which the kernels that move items are built."""

import math

from planner.ir.cost import Counts, counts
from planner.kernels.params import WORD_BYTES

BLOCK_BYTES = 16


def run_alignment(*sizes_bytes: int) -> int:
    """What to ask of the rows of a copy with these sizes, offsets and strides, so that it moves words if it can."""
    return WORD_BYTES if math.gcd(*sizes_bytes) % WORD_BYTES == 0 else 1


_SHORT_RUNS = {1: "runs_of_1", 2: "runs_of_2", 8: "runs_up_to_8", BLOCK_BYTES: "runs_up_to_16"}
"""By the most bytes that each way of copying takes."""


def line_counts(runs: float, run_bytes: int, alignment: int) -> Counts:
    """The work of one call. A long run goes in blocks, of which the first is counted with the run."""
    blocks = max(run_bytes - 1, 0) // BLOCK_BYTES
    if alignment == WORD_BYTES:
        per_run = {"long_word_runs": 1, "word_blocks": blocks} if blocks else {"short_word_runs": 1}
    elif blocks:
        per_run = {"long_runs": 1, "blocks": blocks}
    else:
        per_run = {next(name for most, name in _SHORT_RUNS.items() if run_bytes <= most): 1}
    return counts("copy_runs", calls=1) + counts("copy_runs", **per_run) * runs

"""Prints the arena that TFLite Micro needs for each model before and after `--target tflite`, as a Markdown table.

    python -m benchmarks.tflite_arena models/

Both are measured: the least arena, in steps of 16 bytes, in which the `tflite-micro` wheel starts.
"""

import contextlib
import os
import sys
import time
from bisect import bisect_left
from collections.abc import Sequence
from pathlib import Path

import planner
from benchmarks.tables import Row, files_in, parser_for, tabulate
from planner.tflm.arena import ALIGNMENT
from tests.support.judges import JudgeError, in_child, tflm_runtime

COLUMNS = ["Model", "Before", "After", "Ratio", "Stated", "Bookkeeping", "Extra work", "Seconds"]
SIZES = range(1024, 64 << 20, ALIGNMENT)


def least_arena(model: bytes) -> int | None:
    """None if the wheel does not start with that model."""
    runtime = tflm_runtime()

    def starts(size_bytes: int) -> bool:
        def start() -> bool:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            return bool(runtime.Interpreter.from_bytes(model, arena_size=size_bytes))

        with contextlib.suppress(JudgeError):
            return bool(in_child(start))
        return False

    return next(iter(SIZES[bisect_left(SIZES, True, key=starts) :]), None)


def measure(path: Path) -> Row:
    start = time.process_time()
    plan = planner.plan(path, target="tflite", cpu="host")
    seconds = time.process_time() - start
    before, after = least_arena(path.read_bytes()), least_arena(plan.files("net")["net.tflite"])
    ratio = before / after if before and after else None
    cells = [
        *(f"{size:,}" if size else "does not start" for size in (before, after)),
        f"{ratio:.2f}" if ratio else "",
        f"{plan.arena_bytes:,}",
        f"{plan.summary.composition['bookkeeping']:,}",
        f"{plan.summary.extra_work:.1%}",
        f"{seconds:.1f}",
    ]
    return Row(cells, ratio)


def main(arguments: Sequence[str] | None = None) -> int:
    given = parser_for(__doc__, ".tflite").parse_args(arguments)
    return tabulate(COLUMNS, files_in(given.paths, ".tflite"), measure)


if __name__ == "__main__":
    sys.exit(main())

"""Prints each model's smallest arena and planning time beside what TFLite Micro needs, as a Markdown table.

    python -m benchmarks.arena models/ [--feed-rows] [--least]

TFLite Micro's figures are measured with the `tflite-micro` wheel: its activations (the arena's head), then its
bookkeeping (the tail), which is smaller on a 32-bit processor. The ratio is its activations over our whole arena.
"""

import argparse
import sys
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import planner
from benchmarks.tables import Row, files_in, parser_for, tabulate
from tests.support.judges import JudgeError, head_and_tail

COLUMNS = ["Model", "Input", "TFLite Micro", "Arena", "Ratio", "Over bound", "Seconds"]


def measure(path: Path, given: argparse.Namespace) -> Row:
    plan = partial(planner.plan, path, cpu=given.cpu, feed_rows=given.feed_rows)
    start = time.process_time()
    summary = plan().summary
    seconds = time.process_time() - start
    try:
        head, tail = head_and_tail(path.read_bytes())
        theirs, ratio = f"{head:,} + {tail:,}", head / summary.arena_bytes
    except JudgeError:
        theirs, ratio = "cannot run it", None
    cells = [
        f"{sum(port.tensor.size_bytes for port in summary.inputs):,}",
        theirs,
        f"{summary.arena_bytes:,}",
        f"{ratio:.2f}" if ratio else "",
        f"{summary.arena_bytes / summary.lower_bound_bytes - 1:.1%}",
        f"{seconds:.1f}",
    ]
    if given.least:
        least = plan(arena=0).summary
        is_smaller = least.arena_bytes < summary.arena_bytes
        cells.append(f"{least.arena_bytes:,} (+{least.extra_work:.0%})" if is_smaller else "")
    return Row(cells, ratio)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = parser_for(__doc__, ".tflite")
    parser.add_argument("--cpu")
    parser.add_argument("--feed-rows", action="store_true")
    parser.add_argument("--least", action="store_true", help="also the least arena, with recomputation, and its cost")
    given = parser.parse_args(arguments)
    return tabulate(COLUMNS + ["Least"] * given.least, files_in(given.paths, ".tflite"), partial(measure, given=given))


if __name__ == "__main__":
    sys.exit(main())

"""Prints the arena that TFLite Micro needs for each model before and after `--target tflite`, as a Markdown table.

    python -m benchmarks.tflite_arena models/

Both are measured: the least arena, in steps of 16 bytes, in which the `tflite-micro` wheel starts.
"""

import argparse
import contextlib
import os
import re
import statistics
import sys
import time
from bisect import bisect_left
from collections.abc import Sequence
from pathlib import Path

import planner
from benchmarks.arena import model_paths
from planner.machine.tflm import ALIGNMENT
from tests.support.judges import JudgeError, in_child

SIZES = range(1024, 64 << 20, ALIGNMENT)


def least_arena(model: bytes) -> int | None:
    """None if the wheel does not start with that model."""
    from tflite_micro.python.tflite_micro.runtime import Interpreter

    def starts(size_bytes: int) -> bool:
        def start() -> bool:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            return bool(Interpreter.from_bytes(model, arena_size=size_bytes))

        with contextlib.suppress(JudgeError):
            return bool(in_child(start))
        return False

    return next(iter(SIZES[bisect_left(SIZES, True, key=starts) :]), None)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", type=Path, nargs="+", help=".tflite files, or folders of them")
    ratios, status = [], 0
    print("| Model | Before | After | Ratio | Stated | Bookkeeping | Extra work | Seconds |\n|---" + "|--:" * 7 + "|")
    for path in model_paths(parser.parse_args(arguments).models):
        start = time.process_time()
        try:
            plan = planner.plan(path, target="tflite", cpu="host")
        except planner.PlanError as error:
            print(f"{path.name}: {error}", file=sys.stderr)
            status = 1
            continue
        seconds = time.process_time() - start
        before, after = least_arena(path.read_bytes()), least_arena(plan.files("net")["net.tflite"])
        ratios += [before / after] if before and after else []
        row = [
            re.sub(r"[^\w .+-]", "?", path.stem),
            *(f"{size:,}" if size else "does not start" for size in (before, after)),
            f"{ratios[-1]:.2f}" if before and after else "",
            f"{plan.arena_bytes:,}",
            f"{plan.summary.composition['bookkeeping']:,}",
            f"{plan.summary.extra_work:.1%}",
            f"{seconds:.1f}",
        ]
        print(f"| {' | '.join(row)} |", flush=True)
    if ratios:
        print(f"\nGeometric mean of the ratio: {statistics.geometric_mean(ratios):.2f}")
    return status


if __name__ == "__main__":
    sys.exit(main())

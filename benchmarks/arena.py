"""Prints each model's smallest arena and planning time beside what TFLite Micro needs, as a Markdown table.

    python -m benchmarks.arena models/ [--feed-rows] [--least]

TFLite Micro's figures are measured with the `tflite-micro` wheel: its activations (the arena's head), then its
bookkeeping (the tail), which is smaller on a 32-bit processor. The ratio is its activations over our whole arena.
"""

import argparse
import os
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

import planner
from tests.support.judges import JudgeError, in_child


def model_paths(given: Iterable[Path]) -> list[Path]:
    return [path for each in given for path in (sorted(each.glob("*.tflite")) if each.is_dir() else [each])]


def tflm_bytes(path: Path) -> tuple[int, int] | None:
    """Head and tail, or None if TFLite Micro does not run the model."""
    from tflite_micro.python.tflite_micro.runtime import Interpreter

    def log() -> str:
        with tempfile.TemporaryFile("w+", errors="replace") as file:
            os.dup2(file.fileno(), sys.stderr.fileno())
            Interpreter.from_bytes(path.read_bytes(), arena_size=64 << 20).print_allocations()
            file.seek(0)
            return file.read()

    try:
        head, tail = re.findall(r"Arena allocation (?:head|tail) (\d+)", in_child(log))
    except JudgeError:
        return None
    return int(head), int(tail)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", type=Path, nargs="+", help=".tflite files, or folders of them")
    parser.add_argument("--cpu")
    parser.add_argument("--feed-rows", action="store_true")
    parser.add_argument("--least", action="store_true", help="also the least arena, with recomputation, and its cost")
    given = parser.parse_args(arguments)
    options, ratios, status = {"cpu": given.cpu, "feed_rows": given.feed_rows}, [], 0
    columns = ["Model", "Input", "TFLite Micro", "Arena", "Ratio", "Over bound", "Seconds"] + ["Least"] * given.least
    print(f"| {' | '.join(columns)} |\n|---{'|--:' * (len(columns) - 1)}|")
    for path in model_paths(given.models):
        start = time.process_time()
        try:
            summary = planner.plan(path, **options).summary
        except planner.PlanError as error:
            print(f"{path.name}: {error}", file=sys.stderr)
            status = 1
            continue
        seconds, theirs = time.process_time() - start, tflm_bytes(path)
        ratios += [theirs[0] / summary.arena_bytes] if theirs else []
        row = [
            re.sub(r"[^\w .+-]", "?", path.stem),
            f"{sum(port.tensor.size_bytes for port in summary.inputs):,}",
            f"{theirs[0]:,} + {theirs[1]:,}" if theirs else "cannot run it",
            f"{summary.arena_bytes:,}",
            f"{ratios[-1]:.2f}" if theirs else "",
            f"{summary.arena_bytes / summary.lower_bound_bytes - 1:.1%}",
            f"{seconds:.1f}",
        ]
        if given.least:
            least = planner.plan(path, arena=0, **options).summary
            row.append(f"{least.arena_bytes:,} (+{least.extra_work:.0%})" * (least.arena_bytes < summary.arena_bytes))
        print(f"| {' | '.join(row)} |", flush=True)
    if ratios:
        print(f"\nGeometric mean of the ratio: {statistics.geometric_mean(ratios):.2f}")
    return status


if __name__ == "__main__":
    sys.exit(main())

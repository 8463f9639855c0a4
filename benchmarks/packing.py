"""Places buffer lists, and prints heights and CPU times as a Markdown table, beside MiniMalloc's if asked.

    python -m benchmarks.packing lists/ [--arena 1048576] [--minimalloc PATH]

Each run is a whole process, and every placement is checked. MiniMalloc needs a capacity: without --arena it is given
the height that arenaplan reached. The ratio is its time over ours, where both fit.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from benchmarks.tables import Row, files_in, parser_for, tabulate
from planner import PlanError
from planner.frontends.buffers import read_buffers
from planner.solver import validate
from planner.solver.problem import Problem
from tests.support.project import COMMAND

COLUMNS = ["List", "Buffers", "Height", "Over bound", "Status", "Seconds"]


def timed(command: Sequence[str | Path]) -> tuple[subprocess.CompletedProcess[str], float]:
    """Also gives the CPU seconds."""
    before = os.times()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    after = os.times()
    return done, max(after.children_user + after.children_system - before.children_user - before.children_system, 0.01)


def check(problem: Problem, placed: Path, capacity: int) -> None:
    offsets = {buffer.name: buffer.offset or 0 for buffer in read_buffers(placed).problem.buffers}
    validate(problem, [offsets[buffer.name] for buffer in problem.buffers], capacity)


def measure(path: Path, given: argparse.Namespace, folder: Path) -> Row:
    problem = read_buffers(path).problem
    budget = [] if given.arena is None else ["--arena", str(given.arena)]
    done, ours = timed([sys.executable, "-c", COMMAND, path, "--json", "--effort", given.effort, *budget])
    if not done.stdout:
        raise PlanError(done.stderr.strip())
    plan = json.loads(done.stdout)
    height, bound = plan["arena_bytes"], plan["lower_bound_bytes"]
    validate(problem, [buffer["offset"] for buffer in plan["buffers"]], height)
    gap = height / bound - 1 if bound else 0
    cells = [f"{len(problem.buffers):,}", f"{height:,}", f"{gap:.2%}", plan["status"], f"{ours:.2f}"]
    if not given.minimalloc:
        return Row(cells)
    capacity, placed = height if given.arena is None else given.arena, folder / "placed.csv"
    placed.unlink(missing_ok=True)
    options = [f"--capacity={capacity}", f"--input={path}", f"--output={placed}", f"--timeout={given.timeout}s"]
    done, theirs = timed([given.minimalloc, *options])
    if done.returncode:
        return Row([*cells, f"no fit in {theirs:.2f}", ""])
    check(problem, placed, capacity)
    ratio = theirs / ours if height <= capacity else None
    return Row([*cells, f"{theirs:.2f}", f"{ratio:.2f}" if ratio else ""], ratio)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = parser_for(__doc__, ".csv")
    parser.add_argument("--arena", type=int, metavar="BYTES", help="the capacity of every list")
    parser.add_argument("--effort", default="1")
    parser.add_argument("--minimalloc", type=lambda text: Path(text).resolve(), metavar="PATH", help="its executable")
    parser.add_argument("--timeout", type=int, default=60, metavar="SECONDS", help="for MiniMalloc")
    given = parser.parse_args(arguments)
    if given.minimalloc and not (given.minimalloc.is_file() and os.access(given.minimalloc, os.X_OK)):
        parser.error(f"{given.minimalloc} is not an executable")
    paths = files_in(given.paths, ".csv")
    if not paths:
        parser.error("there is no .csv file there")
    columns = COLUMNS + ["MiniMalloc", "Ratio"] * bool(given.minimalloc)
    with tempfile.TemporaryDirectory() as folder:
        return tabulate(columns, paths, partial(measure, given=given, folder=Path(folder)))


if __name__ == "__main__":
    sys.exit(main())

"""Times an inference through the Python target beside the C target and the `tflite-micro` wheel, as a Markdown table.

    python -m benchmarks.python_image models/

The C target is a program of its own, built by the same compiler with the same flags. Every contender copies the inputs
in and runs the model. A figure is the least CPU time of several rounds, in which the contenders take turns.
"""

import argparse
import runpy
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

import planner
from benchmarks.tables import Row, files_in, parser_for, tabulate
from planner.ir.graph import Array
from targets.host import OPTIMISATION, compiler
from tests.support.judges import JudgeError, random_inputs, run_tflm, tflm_runtime

COLUMNS = ["Model", "CPython (us)", "C (us)", "CPython / C", "Wheel (us)", "Wheel / CPython"]

Timer = Callable[[int], float]
"""The CPU seconds of that many inferences."""

_MAIN = """
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include "net.h"
static uint8_t arena[NET_ARENA_SIZE] __attribute__((aligned(16))), inputs[%d];
int main(int count, char **words) {
  if (count != 2 || fread(inputs, 1, sizeof inputs, stdin) != sizeof inputs) return 1;
  net_init(arena);
  const clock_t start = clock();
  for (int left = atoi(words[1]); left > 0; left--) {
    %s
    if (net_invoke(arena)) return 1;
  }
  printf("%%f", (double)(clock() - start) / CLOCKS_PER_SEC);
}
"""


def _timed(infer: Callable[[], None], runs: int) -> float:
    start = time.thread_time()
    for _ in range(runs):
        infer()
    return time.thread_time() - start


def python_timer(path: Path, values: Sequence[Array], folder: Path) -> Timer:
    planner.plan(path, target="python").write(folder, "net")
    model = runpy.run_path(str(folder / "net.py"))["Model"]()
    pairs = [(view, value.tobytes()) for view, value in zip(model.inputs, values, strict=True)]

    def infer() -> None:
        for view, data in pairs:
            view[:] = data
        model.invoke()

    return partial(_timed, infer)


def c_timer(path: Path, values: Sequence[Array], folder: Path) -> Timer:
    planner.plan(path, cpu="host").write(folder, "net")
    starts = np.cumsum([0, *(value.nbytes for value in values)])
    copies = [f"memcpy(net_input_{i}(arena), inputs + {starts[i]}, NET_INPUT_{i}_SIZE);" for i in range(len(values))]
    (folder / "main.c").write_text(_MAIN % (starts[-1], "".join(copies)))
    subprocess.run([*compiler(), "-std=c99", *OPTIMISATION, *folder.glob("*.c"), "-lm", "-o", folder / "c"], check=True)
    data = b"".join(value.tobytes() for value in values)
    return lambda runs: float(subprocess.check_output([folder / "c", str(runs)], input=data))


def tflm_timer(model: bytes, values: Sequence[Array]) -> Timer:
    interpreter = tflm_runtime().Interpreter.from_bytes(model, arena_size=64 << 20)

    def infer() -> None:
        for slot, value in enumerate(values):
            interpreter.set_input(value, slot)
        interpreter.invoke()

    return partial(_timed, infer)


def microseconds(timers: Sequence[Timer], rounds: int, round_seconds: float) -> list[float]:
    counts = [max(round(round_seconds / max(timer(3) / 3, 1e-6)), 1) for timer in timers]
    table = [[timer(runs) / runs for timer, runs in zip(timers, counts, strict=True)] for _ in range(rounds)]
    return [1e6 * min(column) for column in zip(*table, strict=True)]


def measure(path: Path, given: argparse.Namespace) -> Row:
    model = planner.load(path).flatbuffer
    values = random_inputs(model, 1)[0]
    with tempfile.TemporaryDirectory() as folder:
        try:
            timers = [python_timer(path, values, Path(folder, "python")), c_timer(path, values, Path(folder, "c"))]
        except ValueError as error:  # the loader wants a function for each custom operator
            raise planner.UnsupportedError(str(error)) from error
        with suppress(JudgeError):
            run_tflm(model, [values])  # in a child first, since a model can abort it
            timers.append(tflm_timer(model, values))
        ours, c, *wheel = microseconds(timers, given.rounds, given.round_seconds)
    theirs = [f"{wheel[0]:,.1f}", f"{wheel[0] / ours:.1f}"] if wheel else ["cannot run it", ""]
    return Row([f"{ours:,.1f}", f"{c:,.1f}", f"{ours / c:.2f}", *theirs])


def main(arguments: Sequence[str] | None = None) -> int:
    parser = parser_for(__doc__, ".tflite")
    parser.add_argument("--rounds", type=int, default=25)
    parser.add_argument("--round-seconds", type=float, default=0.02)
    given = parser.parse_args(arguments)
    return tabulate(COLUMNS, files_in(given.paths, ".tflite"), partial(measure, given=given))


if __name__ == "__main__":
    sys.exit(main())

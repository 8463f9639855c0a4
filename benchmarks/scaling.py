"""Times the planning of generated models of 200 and 2,000 operators, as a Markdown table.

    python -m benchmarks.scaling [--target tflite]

Times are CPU seconds within one process, after a plan that loads every library.
"""

import random
import sys
import time
from collections.abc import Callable, Sequence

import planner
from benchmarks.tables import parser_for, print_table
from tests.support import Builder


def dense(operators: int) -> bytes:
    b, chance = Builder(), random.Random(0)
    x = b.input((1, 64))
    for _ in range(operators):
        x = b.dense(x, chance.randrange(8, 128))
    return b.build()


def chain(operators: int) -> bytes:
    b, chance = Builder(), random.Random(0)
    x = b.input((1, 16, 16, 8))
    for _ in range(operators // 2):
        x = b.conv(b.depthwise(x), chance.choice((4, 8, 12, 16)))
    return b.build()


def residual(operators: int) -> bytes:
    b, chance = Builder(), random.Random(0)
    x = b.input((1, 16, 16, 8))
    for _ in range(operators // 4):
        x = b.add(x, b.conv(b.depthwise(b.conv(x, chance.choice((16, 24, 48)))), 8))
    return b.build()


def main(arguments: Sequence[str] | None = None) -> int:
    parser = parser_for(__doc__)
    parser.add_argument("--target", default="c")
    parser.add_argument("--operators", type=int, default=200, help="in the shorter model")
    given = parser.parse_args(arguments)

    def seconds(model: bytes) -> float:
        start = time.process_time()
        planner.plan(model, target=given.target)
        return time.process_time() - start

    def row(make: Callable[[int], bytes]) -> list[str]:
        _, short, long = (seconds(make(times * given.operators)) for times in (1, 1, 10))
        return [make.__name__, f"{short:.2f}", f"{long:.2f}", f"{long / short:.1f}"]

    columns = ["Model", f"{given.operators:,} operators", f"{10 * given.operators:,}", "Ratio"]
    print_table(columns, map(row, (dense, chain, residual)))
    return 0


if __name__ == "__main__":
    sys.exit(main())

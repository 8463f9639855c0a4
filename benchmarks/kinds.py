"""Runs one layer of each kind under QEMU, with all the memory it can use, and checks it against TFLite Micro.

    python -m benchmarks.kinds

The figures are modelled cycles for each multiply-accumulate, with requantising, the runner and the waits for flash.
"""

import math
from typing import Any

import planner
from benchmarks.tables import add_page_option, markdown, parser_for, write_into
from benchmarks.timing.tracing import TIMED_BOARDS, profile_plan
from planner.machine.catalogue import PROCESSORS
from planner.machine.pricing import Usage
from tests.support import BOARDS, Builder, check_plan

KINDS: dict[str, tuple[str, tuple[int, ...], dict[str, Any]]] = {
    "1x1, 64 to 64": ("conv", (1, 16, 16, 64), {"channels": 64}),
    "1x1, 16 to 96": ("conv", (1, 16, 16, 16), {"channels": 96}),
    "1x1, 37 to 21": ("conv", (1, 16, 16, 37), {"channels": 21}),
    "3x3, 1 to 8": ("conv", (1, 32, 32, 1), {"channels": 8, "size": 3}),
    "3x3 at stride 2, 3 to 16": ("conv", (1, 32, 32, 3), {"channels": 16, "size": 3, "stride": 2}),
    "7x7 at stride 2, 3 to 16": ("conv", (1, 32, 32, 3), {"channels": 16, "size": 7, "stride": 2}),
    "3x3, 32 to 32": ("conv", (1, 16, 16, 32), {"channels": 32, "size": 3}),
    "5x5, 16 to 16": ("conv", (1, 16, 16, 16), {"channels": 16, "size": 5}),
    "3x3, 32 to 32 in 4 groups": ("conv", (1, 16, 16, 32), {"channels": 32, "size": 3, "groups": 4}),
    "1x7, 16 to 16": ("conv", (1, 1, 128, 16), {"channels": 16, "size": (1, 7)}),
    "1x32 at stride 4, 1 to 16": ("conv", (1, 1, 256, 1), {"channels": 16, "size": (1, 32), "stride": (1, 4)}),
    "depthwise 3x3, 32": ("depthwise", (1, 16, 16, 32), {}),
    "depthwise 3x3, 19": ("depthwise", (1, 16, 16, 19), {}),
    "depthwise 5x5, 32": ("depthwise", (1, 16, 16, 32), {"size": 5}),
    "depthwise 1x9, 64": ("depthwise", (1, 1, 64, 64), {"size": (1, 9)}),
    "depthwise 3x3, 3 to 24": ("depthwise", (1, 16, 16, 3), {"multiplier": 8}),
    "depthwise 3x3, 16 to 32": ("depthwise", (1, 16, 16, 16), {"multiplier": 2}),
    "depthwise 7x7 over a whole 7x7x64": ("depthwise", (1, 7, 7, 64), {"size": 7, "padding": "VALID"}),
    "dense, 256 to 64": ("dense", (1, 256), {"units": 64}),
}
"""The builder's method, the input's shape and the options. Every layer ends in a ReLU."""


def usage_per_product(kind: str, board: str) -> Usage:
    method, shape, options = KINDS[kind]
    builder = Builder()
    output = getattr(builder, method)(builder.input(shape), activation="RELU", zero_point=-128, **options)
    model = builder.build()
    plan = planner.plan(model, cpu=BOARDS[board].cpu, arena="1m")
    weights = plan.executables[0].program.steps[0].task.node.input(1)
    products: int = math.prod(output.shape[:-1]) * weights.count
    check_plan(plan, model, board=board, runs=1)
    return Usage(*(field / products for field in profile_plan(plan, model).total()))


def _cycles(kind: str, board: str) -> str:
    return f"{PROCESSORS[BOARDS[board].cpu].cycles(usage_per_product(kind, board)):.2f}"


def main() -> None:
    parser = parser_for(__doc__)
    add_page_option(parser, "kinds")
    page = parser.parse_args().into
    rows = ([kind, *(_cycles(kind, board) for board in TIMED_BOARDS)] for kind in KINDS)
    table = markdown(["Layer", *(f"`{BOARDS[board].cpu}`" for board in TIMED_BOARDS)], rows)
    print(table, end="")
    if page:
        write_into(page, "kinds", table)


if __name__ == "__main__":
    main()

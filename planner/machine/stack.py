"""An upper bound on the stack that an inference takes, apart from the functions that its caller supplies.

`stack_sizes.json` comes from `python -m benchmarks.stack_sizes`: GCC at -O2. The deepest kernel decides, and only
`ap_unpack` calls another.
"""

import json
from collections.abc import Iterable
from importlib.resources import files

from planner.machine.flash import RUNNER
from planner.machine.processor import Processor

UNPACK_FRAME = "(below unpack)"
"""Stands for the frame that lies on the stack while `ap_unpack` runs another kernel."""


def stack_bytes(kernels: Iterable[str], cpu: Processor) -> int:
    tables = json.loads(files("planner.machine").joinpath("stack_sizes.json").read_bytes())
    sizes: dict[str, int] = tables[cpu.measured_as]
    used = set(kernels)
    deepest = max((sizes[kernel] for kernel in used), default=0)
    return sizes[RUNNER] + deepest + (sizes[UNPACK_FRAME] if "unpack" in used else 0)

"""An upper bound on the stack that any entry point takes, apart from the functions that its caller supplies.

`stack_sizes.json` comes from `python -m benchmarks.stack_sizes`: GCC at -O2. The deepest kernel decides, and only
`ap_unpack` calls another.
"""

import json
from collections.abc import Iterable, Mapping
from importlib.resources import files

from planner.machine.flash import RUNNER
from planner.machine.processor import Processor

UNPACK_FRAME = "(below unpack)"
"""Stands for the frame that lies on the stack while `ap_unpack` runs another kernel."""


def stack_bytes(kernels: Iterable[str], cpu: Processor) -> int:
    tables = json.loads(files("planner.machine").joinpath("stack_sizes.json").read_bytes())
    return deepest_bytes(kernels, tables[cpu.measured_as])


def deepest_bytes(kernels: Iterable[str], sizes: Mapping[str, int]) -> int:
    used = set(kernels)
    unpacking = sizes[UNPACK_FRAME] if "unpack" in used else 0
    depths = (sizes[kernel] + (0 if kernel == "unpack" else unpacking) for kernel in used)
    return sizes[RUNNER] + max(depths, default=0)

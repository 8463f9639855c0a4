"""An upper bound on the stack that an inference takes, apart from the functions that its caller supplies.

`stack_sizes.json` comes from `python -m benchmarks.stack_sizes`: GCC at -O2. Kernels never call each other, so the
deepest one decides.
"""

import json
from collections.abc import Iterable
from importlib.resources import files

from planner.machine.flash import RUNNER
from planner.machine.processor import Processor


def stack_bytes(kernels: Iterable[str], cpu: Processor) -> int:
    tables = json.loads(files("planner.machine").joinpath("stack_sizes.json").read_bytes())
    sizes: dict[str, int] = tables[cpu.measured_as]
    return sizes[RUNNER] + max((sizes[kernel] for kernel in kernels), default=0)

"""How much flash the runtime's code takes, with the library routines that it calls.

`code_sizes.json` comes from `python -m benchmarks.code_sizes`: GCC at -O2, linked with --gc-sections. For each
processor it maps a set of kernels to the bytes that any one of them brings in, so shared code counts once. Portable
code is measured as Thumb-2. With the allowances below, the figure is not under what a bare firmware links to.
"""

import json
import math
from collections.abc import Iterable
from importlib.resources import files

from planner.machine.processor import Processor

RUNNER = "(runner)"
"""Stands for a kernel that every model has."""
ENTRY_BYTES = 64
"""A model's `init` and `invoke`."""
POINTER_BYTES = 4
START_UP_BYTES = 640
"""A small table of vectors, a reset handler and a `main` that calls the model."""
ARENAS_BYTES, ARENAS_KERNEL_BYTES = 256, 128
"""Allowed for finding rows among named arenas: in the runner, and in each kernel."""
PADDING = 0.02
"""The share that is allowed for alignment between sections, and for what differs among builds."""


def runtime_bytes(kernels: Iterable[str], cpu: Processor) -> int:
    """As measured."""
    used = set(kernels)
    tables = json.loads(files("planner.machine").joinpath("code_sizes.json").read_bytes())
    sizes: dict[str, int] = tables[cpu.name if cpu.name in tables else cpu.measured_as]
    return sum(size for users, size in sizes.items() if users == RUNNER or not used.isdisjoint(users.split()))


def code_bytes(kernels: Iterable[str], cpu: Processor, models: int = 1, has_arenas: bool = False) -> int:
    """`kernels` has those of each model, which has its own table of them."""
    listed = list(kernels)
    own = ENTRY_BYTES * models + POINTER_BYTES * len(listed)
    if has_arenas:
        own += ARENAS_BYTES + ARENAS_KERNEL_BYTES * len(set(listed))
    return START_UP_BYTES + own + math.ceil(runtime_bytes(listed, cpu) * (1 + PADDING))

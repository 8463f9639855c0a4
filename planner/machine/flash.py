"""How much flash the runtime's code takes, with the library routines that it calls.

`code_sizes.json` comes from `python -m benchmarks.code_sizes`: GCC at -O2, linked with --gc-sections. For each
processor it maps a set of kernels to the bytes that any one of them brings in, so shared code counts once. Portable
code is measured as Thumb-2.
"""

import json
from collections.abc import Iterable
from importlib.resources import files

from planner.machine.processor import Processor

RUNNER = "(runner)"
"""Stands for a kernel that every model has."""
ENTRY_BYTES = 64
"""A model's `init` and `invoke`."""
POINTER_BYTES = 4


def code_bytes(kernels: Iterable[str], cpu: Processor) -> int:
    used = set(kernels)
    tables = json.loads(files("planner.machine").joinpath("code_sizes.json").read_bytes())
    sizes: dict[str, int] = tables[cpu.measured_as]
    linked = sum(size for users, size in sizes.items() if users == RUNNER or not used.isdisjoint(users.split()))
    return ENTRY_BYTES + POINTER_BYTES * len(used) + linked

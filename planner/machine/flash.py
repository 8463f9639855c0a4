"""How much flash the runtime's code takes."""

from collections.abc import Iterable

from planner.ir.options import Cpu

RUNNER_BYTES = 600
KERNEL_BYTES = 1200


def code_bytes(kernels: Iterable[str], cpu: Cpu) -> int:
    return RUNNER_BYTES + KERNEL_BYTES * len(set(kernels))

"""What the elementwise, pooling, reducing, general and recurrent kernels cost, in instructions.

A unit costs a weighted sum of counts, such as its spans and its elements. The weights in `element_costs.json` are
least-squares fits to QEMU, made by `python -m benchmarks.element_costs`. Portable code is measured on RV32IMC, except
that float kernels are measured on a Cortex-M4, which has an FPU.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files

from planner.machine.processor import Feature, Processor

PER_CALL = 22
"""A kernel's entry and exit."""


@cache
def _weights() -> dict[str, dict[str, list[float]]]:
    weights: dict[str, dict[str, list[float]]] = json.loads(
        files(__package__).joinpath("element_costs.json").read_bytes()
    )
    return weights


@dataclass(frozen=True)
class Cost:
    """A `Task.instructions`."""

    loop: str
    """The kernel's name, and after a space its variant if it has loops that differ much."""
    cpu: Processor
    counts: Sequence[float]

    @cached_property
    def per_unit(self) -> float:
        weights = _weights()[self.loop][self.cpu.measured_as]
        return sum(weight * count for weight, count in zip(weights, self.counts, strict=True))

    def __call__(self, units: int) -> float:
        return PER_CALL + units * self.per_unit


def lane_steps(kernel: str, cpu: Processor, lanes: int) -> float:
    """How often a pool or reduction passes over its pixels: int8 kernels take a block of lanes at a time."""
    if "int8" not in kernel:
        return lanes
    is_maximum = "max" in kernel
    if cpu.has(Feature.HELIUM):
        return -(-lanes // (16 if is_maximum else 8))
    block = 8 if cpu.has(Feature.DSP) else 4
    if is_maximum and lanes >= block:
        return -(-lanes // block)
    return lanes // block + 0.65 * (lanes % block)

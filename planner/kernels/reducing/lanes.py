"""How often a pool or reduction passes over its pixels: int8 kernels take a block of lanes at a time."""

from planner.machine.processor import Feature, Processor

CHUNK_LANES = 64
"""The lanes whose accumulators a kernel holds at once."""


def lane_passes(kernel: str, cpu: Processor, lanes: int, **per_pass: float) -> dict[str, float]:
    """Those amounts for all passes. Lanes that fill no block go one by one, and count as `odd_` ones."""
    blocks, odd = _blocks(kernel, cpu, lanes)
    whole = {name: blocks * amount for name, amount in per_pass.items()}
    return whole | {f"odd_{name}": odd * amount for name, amount in per_pass.items()}


def _blocks(kernel: str, cpu: Processor, lanes: int) -> tuple[int, int]:
    if "int8" not in kernel:
        return lanes, 0
    is_maximum = "max" in kernel
    if cpu.has(Feature.HELIUM):
        return -(-lanes // (16 if is_maximum else 8)), 0
    block = 8 if cpu.has(Feature.DSP) else 4
    if is_maximum and lanes >= block:
        return -(-lanes // block), 0
    return divmod(lanes, block)

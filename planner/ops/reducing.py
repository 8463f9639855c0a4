"""How a reduction streams (`ap_reduction`).

Its input is `groups` of `depth` slices of `lanes` elements, and each group gives one slice of output. If a row holds
whole groups, it is reduced on its own. If a group spans rows, accumulators in scratch carry it from one to the next.
"""

from dataclasses import dataclass

import numpy as np

from planner.ir.graph import DType, Node, Tensor
from planner.ir.options import Cpu
from planner.ir.task import Access, Sweep, Task
from planner.ops.elements import Params, in_step, number_code, split_rows, type_code

NARROW_TERMS = 256
"""`AP_NARROW_TERMS`: this many int8 values add up within 16 bits."""


@dataclass(frozen=True)
class Reducer:
    """A kernel whose parameters start with an `ap_reduction` named `walk`."""

    kernel: str
    params: Params
    accumulator_bytes: int
    per_element: float
    per_pass: float
    """Instructions for each lane of each row, beside those for its elements."""
    per_result: float


@dataclass(frozen=True)
class Reduction:
    node: Node
    source: Tensor
    depth: int
    lanes: int

    def task(self, rows: int, reducer: Reducer) -> Task:
        source, output = self.source, self.node.output
        groups = output.count // self.lanes
        out_rows, parts = split_rows(rows, (groups, self.depth))
        units, results = out_rows * parts, output.count // out_rows
        unit = np.arange(units)
        write = Access(output, output.size_bytes // out_rows, unit // parts, (unit + 1) // parts)
        walk = {"groups": groups // out_rows, "parts": parts, "slices": self.depth // parts, "lanes": self.lanes}
        walk |= {"in_bytes": source.dtype.item_bytes, "out_bytes": output.dtype.item_bytes}
        per_lane = walk["slices"] * reducer.per_element + reducer.per_pass + reducer.per_result / parts
        per_unit = 60 + 45 * walk["groups"] + results * per_lane
        return Task(
            self.node,
            reducer.kernel,
            {"walk": walk, **reducer.params},
            (Access.by_rows(source, units, self._sweep(results)),),
            (write,),
            lambda band: 20 + band * per_unit,
            scratch_bytes=self.lanes * reducer.accumulator_bytes if parts > 1 else 0,
            keeps_scratch=parts > 1,
        )

    def _sweep(self, results: int) -> Sweep | None:
        """Every kernel finishes lanes in rising order, and nothing that it still needs lies below the next lane."""
        narrows = self.node.output.dtype.item_bytes <= self.source.dtype.item_bytes
        return in_step(self.source, self.node.output, results) if narrows else None


def stored_sum(reduction: Reduction, cpu: Cpu, finish: Params) -> Reducer:
    """Adds up stored 8- or 16-bit values, then finishes as an `ap_sum_finish` says."""
    source = reduction.source
    if source.dtype != DType.INT8:
        return Reducer("sum_stored", {"type": type_code(source), "finish": finish}, 4, 12, 15, 35)
    costs = (1, 6, 30) if cpu == Cpu.CORTEX_M55 else (2.8, 9, 30)
    if reduction.depth <= NARROW_TERMS:
        return Reducer("sum_int8", {"finish": finish}, 2, *costs)
    return Reducer("sum_int8_wide", {"finish": finish}, 4, *costs)


def plain(source: Tensor, operation: int, divisor: int, limits: tuple[float, float]) -> Reducer:
    """Combines values in their own type; floats are then divided, and all are clamped."""
    low, high = limits
    if source.dtype == DType.FLOAT32:
        params: Params = {"operation": operation, "divisor": float(divisor), "low": float(low), "high": float(high)}
        return Reducer("reduce_float", params, 4, 6, 18, 14)
    params = {
        "operation": operation,
        "type": number_code(source),
        "divisor": divisor,
        "low": int(low),
        "high": int(high),
    }
    return Reducer("reduce_integer", params, source.dtype.item_bytes, 18, 25, 15)

"""How a reduction streams (`ap_reduction`).

Its input is `groups` of `depth` slices of `lanes` elements, and each group gives one slice of output. If a row holds
whole groups, it is reduced on its own. If a group spans rows, accumulators in scratch carry it from one to the next.
"""

from dataclasses import dataclass

import numpy as np

from planner.ir.graph import DType, Node, Tensor
from planner.ir.task import Access, Sweep, Task
from planner.kernels.lowering import unit_cost
from planner.kernels.params import Params, number_code, type_code
from planner.kernels.reducing.lanes import CHUNK_LANES, lane_passes
from planner.kernels.rows import in_step, split_rows
from planner.machine.processor import Processor
from planner.ops.elementwise.arithmetic import Operation

NARROW_TERMS = 256
"""`AP_NARROW_TERMS`: this many int8 values add up within 16 bits."""


@dataclass(frozen=True)
class Reducer:
    """A kernel whose parameters start with an `ap_reduction` named `walk`."""

    kernel: str
    params: Params
    accumulator_bytes: int
    variant: str = ""
    """Which of its loops runs, where their costs differ."""


@dataclass(frozen=True)
class Reduction:
    node: Node
    source: Tensor
    depth: int
    lanes: int

    def task(self, rows: int, reducer: Reducer, cpu: Processor) -> Task:
        source, output = self.source, self.node.output
        groups = output.count // self.lanes
        out_rows, parts = split_rows(rows, (groups, self.depth))
        units, results = out_rows * parts, output.count // out_rows
        unit = np.arange(units)
        write = Access(output, output.size_bytes // out_rows, unit // parts, (unit + 1) // parts)
        walk = {"groups": groups // out_rows, "parts": parts, "slices": self.depth // parts, "lanes": self.lanes}
        walk |= {"in_bytes": source.dtype.item_bytes, "out_bytes": output.dtype.item_bytes}
        loop = f"{reducer.kernel} {reducer.variant}".strip()
        chunks = walk["groups"] * -(-self.lanes // CHUNK_LANES)
        passes = lane_passes(
            reducer.kernel, cpu, self.lanes, passes=walk["groups"], pass_slices=walk["groups"] * walk["slices"]
        )
        cost = unit_cost(loop, groups=walk["groups"], chunks=chunks, sums=results, outputs=results / parts, **passes)
        return Task(
            self.node,
            reducer.kernel,
            {"walk": walk, **reducer.params},
            (Access.by_rows(source, units, self._sweep(results)),),
            (write,),
            cost,
            scratch_bytes=self.lanes * reducer.accumulator_bytes if parts > 1 else 0,
            keeps_scratch=parts > 1,
        )

    def _sweep(self, results: int) -> Sweep | None:
        """Every kernel finishes lanes in rising order, and nothing that it still needs lies below the next lane."""
        narrows = self.node.output.dtype.item_bytes <= self.source.dtype.item_bytes
        return in_step(self.source, self.node.output, results) if narrows else None


def stored_sum(reduction: Reduction, finish: Params) -> Reducer:
    """Adds up stored 8- or 16-bit values, then finishes as an `ap_sum_finish` says."""
    source = reduction.source
    if source.dtype != DType.INT8:
        return Reducer("sum_stored", {"type": type_code(source), "finish": finish}, 4)
    if reduction.lanes == 1:
        return Reducer("sum_int8_line", {"finish": finish}, 4)
    if reduction.depth <= NARROW_TERMS:
        return Reducer("sum_int8", {"finish": finish}, 2, "dividing" if finish["divisor"] else "")
    return Reducer("sum_int8_wide", {"finish": finish}, 4)


def plain(reduction: Reduction, operation: Operation, divisor: int, limits: tuple[float, float]) -> Reducer:
    """Combines values in their own type, then divides and clamps."""
    source = reduction.source
    if source.dtype == DType.FLOAT32:
        params: Params = {"divisor": float(divisor), "low": float(limits[0]), "high": float(limits[1])}
        variant = "comparing" if operation in (Operation.MAXIMUM, Operation.MINIMUM) else ""
        return Reducer("reduce_float", params | {"operation": int(operation)}, 4, variant)
    params = {"low": int(limits[0]), "high": int(limits[1])}
    if source.dtype == DType.INT8 and operation == Operation.MAXIMUM:
        return Reducer("max_int8" if reduction.lanes > 1 else "max_int8_line", params, 1)
    params |= {"operation": int(operation), "type": number_code(source), "divisor": divisor}
    return Reducer("reduce_integer", params, source.dtype.item_bytes)

"""The product of int8 weights with a vector of floats that is rounded to 16 bits (`ap_matrix.h`), and its work."""

import numpy as np

from planner.ir.cost import Counts, counts
from planner.ir.graph import Array, Tensor
from planner.kernels.params import Params
from planner.kernels.weighted.dots import dot_counts
from planner.machine.processor import Processor
from planner.ops.numeric.clamping import FLOAT_MAX
from planner.ops.weighted import compact

FLOAT_BYTES, ROUNDED_BYTES = 4, 2
_NO_LIMITS = {"low": -FLOAT_MAX, "high": FLOAT_MAX}


def levels(*matrices: Array) -> float:
    """The largest magnitude in a rounded vector for which no sum passes 32 bits."""
    largest_sum = max(int(np.abs(matrix.astype(np.int16)).sum(-1, np.int64).max()) for matrix in matrices)
    return float(min(np.iinfo(np.int32).max // max(largest_sum, 1), np.iinfo(np.int16).max))


def matrix_params(tensor: Tensor, values: Array, limits: dict[str, float] = _NO_LIMITS) -> Params:
    """An `ap_matrix`, from values whose last two axes are its rows and their terms."""
    scales = np.array(compact.scaling(tensor).scales, np.float32)
    rows, stride = values.shape[-2:]
    scaling: Params = {"scales": scales, "scale_step": int(len(scales) > 1)}
    return {"rows": rows, "stride": stride, "weights": values, **scaling, **limits}


def product_counts(rows: int, count: int, cpu: Processor) -> Counts:
    return counts("hybrid", products=1, results=rows) + dot_counts("hybrid", "s16", rows, count, cpu)


def rounding_counts(values: int) -> Counts:
    return counts("hybrid", vectors=1, values=values)

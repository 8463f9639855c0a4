"""BATCH_MATMUL as a dense layer whose weights are its right operand, once both have the summed axis last."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from planner.ir import limits
from planner.ir.errors import UnsupportedError
from planner.ir.graph import DType, Node, Shape, Tensor
from planner.ir.task import Work
from planner.kernels import lower_as
from planner.kernels.lowering import Lowering
from planner.kernels.sliding import Sliding
from planner.kernels.weighted.general_forms import sliding_task, vectors
from planner.kernels.weighted.general_layer import GeneralLayer
from planner.ops.weighted.batch_matmul import transposed_operands


class Product(NamedTuple):
    work: list[Work]
    """That which rearranges the operands."""
    sliding: Sliding
    """The left operand's vectors. It has several batch entries only if each has weights of its own."""
    weights: Tensor


def with_sums_last(node: Node, lowering: Lowering) -> Product:
    left, right, outer = node.input(0), node.input(1), node.output.shape[:-2]
    work: list[Work] = []

    def rearranged(op: str, tensor: Tensor, argument: Shape, shape: Shape) -> Tensor:
        result = Tensor(f"{tensor.name} ({op.lower()})", tensor.dtype, shape, tensor.quantization)
        limits.check_tensor(result)
        if tensor.data is not None and tensor.is_constant:
            values = tensor.data.transpose(argument) if op == "TRANSPOSE" else np.broadcast_to(tensor.data, shape)
            return replace(result, data=np.ascontiguousarray(values))
        steering = Tensor("argument", DType.INT32, (len(argument),), data=np.array(argument, np.int32))
        work.extend(lower_as(node, op, (tensor, steering), result, lowering))
        return result

    def transposed(tensor: Tensor) -> Tensor:
        rank = len(tensor.shape)
        order = (*range(rank - 2), rank - 1, rank - 2)
        return rearranged("TRANSPOSE", tensor, order, tuple(tensor.shape[axis] for axis in order))

    def broadcast(tensor: Tensor) -> Tensor:
        shape = (*outer, *tensor.shape[-2:])
        return tensor if tensor.count == math.prod(shape) else rearranged("BROADCAST_TO", tensor, shape, shape)

    left = broadcast(transposed(left) if transposed_operands(node).left else left)
    right = right if transposed_operands(node).right else transposed(right)
    batches = 1 if math.prod(right.shape[:-2]) == 1 else math.prod(outer)
    right = broadcast(right) if batches > 1 else right
    keeps_rows = left is node.input(0) and batches == 1
    rows = lowering.rows(left) if keeps_rows else left.count // left.shape[-1]
    layer = GeneralLayer(node, left, right, None, right.shape[-2])
    return Product(work, vectors(layer, left.shape[-1], rows, batches), right)


def _lower(node: Node, lowering: Lowering) -> list[Work]:
    if not node.input(0).count:
        raise UnsupportedError(f"{node} with empty matrices")
    quantization = node.input(1).quantization
    if quantization and len(quantization.scales) > 1:
        raise UnsupportedError(f"{node} with a scale for each channel")
    work, sliding, weights = with_sums_last(node, lowering)
    layer = GeneralLayer(node, sliding.source, weights, None, weights.shape[-2], is_product=True)
    return [*work, sliding_task(layer, sliding, lowering.cpu, batched=sliding.batches > 1)]


LOWERINGS = {"BATCH_MATMUL": _lower}

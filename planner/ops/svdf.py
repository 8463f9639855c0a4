"""SVDF, on int8 and float32. As in TFLite Micro, the int8 form has no activation but its output's range."""

from dataclasses import replace

import numpy as np

from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import Array, DType, Node, Shape
from planner.ir.task import Access, Param, Task, Work
from planner.machine.processor import Processor
from planner.ops.arguments import ranked
from planner.ops.definition import Lowering, Op
from planner.ops.delegation import lower_as
from planner.ops.dots import dot_counts, float_limits, require_one_scale, scale_pairs
from planner.ops.element_costs import Cost
from planner.ops.recurrent import require_shape, require_state, require_types, weights

_FEATURE, _TIME, _BIAS, _STATE = 1, 2, 3, 4


def _infer(node: Node) -> list[Shape]:
    (batches, depth), time, rank = ranked(node, 2).shape, node.input(_TIME), node.options.get("rank", 0)
    if len(time.shape) != 2 or not time.count or rank < 1 or time.shape[0] % rank:
        raise InputError(f"{node} needs a matrix of time weights whose rows make groups of rank {rank}, not {time}")
    filters = time.shape[0]
    require_shape(node, _FEATURE, (filters, depth))
    if node.optional(_BIAS):
        require_shape(node, _BIAS, (filters // rank,))
    require_state(node, _STATE, batches * time.count)
    return [(batches, filters // rank)]


def _lower(node: Node, lowering: Lowering) -> list[Work]:
    source, state, output = node.input(0), node.input(_STATE), node.output
    if source.dtype == DType.FLOAT32 and node.options.get("fused_activation_function") == "TANH":
        return _then_tanh(node, lowering)
    if source.dtype == DType.FLOAT32:
        kernel, params = "svdf_f32", _float_params(node)
    elif source.dtype == DType.INT8 and state.dtype in (DType.INT8, DType.INT16):
        kernel, params = "svdf", _integer_params(node)
    else:
        raise UnsupportedError(f"{node} on {source.dtype} with {state.dtype} state")
    batches = source.shape[0]
    reads, writes = (Access.by_rows(source, batches),), tuple(Access.by_rows(t, batches) for t in (output, state))
    return [Task(node, kernel, params, reads, writes, _cost(node, lowering.cpu))]


def _then_tanh(node: Node, lowering: Lowering) -> list[Work]:
    sums = replace(node.output, name=f"{node.output.name} (before TANH)", index=None)
    plain = replace(node, outputs=(sums,), options={**node.options, "fused_activation_function": "NONE"})
    return [*_lower(plain, lowering), *lower_as(node, "TANH", (sums,), node.output, lowering)]


def _bias(node: Node, dtype: DType) -> Array:
    return weights(node, _BIAS, dtype) if node.optional(_BIAS) else np.zeros(node.output.shape[1], dtype.numpy)


def _layer(node: Node, bias: Array) -> dict[str, Param]:
    source, state = node.input(0), node.input(_STATE)
    require_types(node, (node.output, source.dtype))
    filters, memory = node.input(_TIME).shape
    return {
        "depth": source.shape[1],
        "filters": filters,
        "rank": node.options["rank"],
        "memory": memory,
        "feature_weights": weights(node, _FEATURE, source.dtype),
        "time_weights": weights(node, _TIME, state.dtype),
        "bias": bias,
    }


def _float_params(node: Node) -> dict[str, Param]:
    require_types(node, (node.input(_STATE), DType.FLOAT32))
    return {"layer": _layer(node, _bias(node, DType.FLOAT32)), **float_limits(node)}


def _integer_params(node: Node) -> dict[str, Param]:
    source, state, output = node.input(0), node.input(_STATE), node.output
    require_one_scale(node, source, state, output)
    time_sums = weights(node, _TIME, state.dtype).reshape(output.shape[1], -1).sum(1, np.int64)
    bias = _bias(node, DType.INT32) - state.zero_point * time_sums
    layer = _layer(node, bias.astype(np.int32))
    to_state = source.scale * node.input(_FEATURE).scale / state.scale
    to_output = state.scale * node.input(_TIME).scale / output.scale
    feature_scale, output_scale = scale_pairs(node, (to_state, to_output)).tolist()
    return {
        "layer": layer,
        "state_bytes": state.dtype.item_bytes,
        "input_zero": source.zero_point,
        "state_zero": state.zero_point,
        "output_zero": output.zero_point,
        "feature_scale": feature_scale,
        "output_scale": output_scale,
    }


def _cost(node: Node, cpu: Processor) -> Cost:
    (filters, memory), depth, dtype = node.input(_TIME).shape, node.input(0).shape[1], node.input(_STATE).dtype
    dots = dot_counts("f32" if dtype == DType.FLOAT32 else "s8", filters, depth, cpu)
    return Cost(f"svdf {dtype}", cpu, (1, node.output.shape[1], filters, filters * memory, *dots))


OPS = (Op("SVDF", _infer, _lower, types="int8 (int8 or int16 state), float32"),)

"""UNIDIRECTIONAL_SEQUENCE_LSTM in the standard form that TFLite Micro runs. It streams a time step at a time."""

import math

import numpy as np

from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import Array, DType, Node, Shape, Tensor
from planner.ir.task import Access, Param, Task
from planner.machine.processor import Processor
from planner.ops.arguments import ranked
from planner.ops.definition import Lowering, Op
from planner.ops.dots import dot_counts, require_one_scale, require_symmetric_int16, scale_pairs
from planner.ops.element_costs import Cost
from planner.ops.elements import FLOAT_MAX
from planner.ops.fixed_point import round_away
from planner.ops.recurrent import require_shape, require_state, require_types, state_access, weights
from planner.ops.sigmoid16 import sigmoid_table

_INPUT_WEIGHTS, _RECURRENT_WEIGHTS, _BIASES = range(1, 5), range(5, 9), range(12, 16)
_PROJECTION, _HIDDEN, _CELL = 16, 18, 19
_EXTRAS = {"peepholes": range(9, 12), "a projection": range(16, 18), "layer normalisation": range(20, 24)}
_KINDS = {DType.INT8: "s8", DType.INT16: "s16", DType.FLOAT32: "f32"}
_GATE_INPUT_SCALE, _GATE_OUTPUT_SCALE = 2.0**-12, 2.0**-15


def _batches(node: Node) -> int:
    return node.input(0).shape[1 if node.options.get("time_major") else 0]


def _variation(node: Node) -> str | None:
    if node.optional(_INPUT_WEIGHTS[0]) is None:
        return "coupled input and forget gates"
    if node.options.get("diagonal_recurrent_tensors"):
        return "diagonal recurrent weights"
    return next((name for name, slots in _EXTRAS.items() if any(map(node.optional, slots))), None)


def _infer(node: Node) -> list[Shape]:
    source, last = ranked(node, 3), node.optional(_PROJECTION) or node.input(_INPUT_WEIGHTS[-1])
    if len(last.shape) != 2 or not last.count:
        raise InputError(f"{node} needs a matrix of weights, not {last}")
    cells = last.shape[0]
    if not _variation(node):
        shapes = {_INPUT_WEIGHTS: (cells, source.shape[2]), _RECURRENT_WEIGHTS: (cells, cells), _BIASES: (cells,)}
        for slots, shape in shapes.items():
            for slot in slots:
                require_shape(node, slot, shape)
        for slot in (_HIDDEN, _CELL):
            require_state(node, slot, _batches(node) * cells)
    return [(*source.shape[:2], cells)]


def _lower(node: Node, lowering: Lowering) -> list[Task]:
    source, output, activation = node.input(0), node.output, node.options.get("fused_activation_function", "NONE")
    if variation := _variation(node):
        raise UnsupportedError(f"{node} with {variation}")
    if activation != "TANH":
        raise UnsupportedError(f"{node} with the activation {activation}")
    if source.dtype not in _KINDS:
        raise UnsupportedError(f"{node} on {source.dtype}")
    kind, hidden, cell = _KINDS[source.dtype], node.input(_HIDDEN), node.input(_CELL)
    cell_type = DType.FLOAT32 if kind == "f32" else DType.INT16
    require_types(node, (output, source.dtype), (hidden, source.dtype), (cell, cell_type))
    units, batches = math.prod(source.shape[:2]), _batches(node)
    batch_stride = 1 if node.options.get("time_major") else units // batches
    weight_type = DType.FLOAT32 if kind == "f32" else DType.INT8
    layer: dict[str, Param] = {
        "depth": source.shape[2],
        "cells": output.shape[2],
        "batches": batches,
        "batch_stride": batch_stride,
        "input_weights": _by_cell(node, _INPUT_WEIGHTS, weight_type),
        "recurrent_weights": _by_cell(node, _RECURRENT_WEIGHTS, weight_type),
        "bias": _bias(node),
    }
    params = {"layer": layer} | ({"cell_limit": _cell_limit(node)} if kind == "f32" else _integer_params(node))
    batch = np.arange(units) // batch_stride % batches
    writes = (Access.by_rows(output, units), state_access(hidden, batch), state_access(cell, batch))
    cost = _cost(kind, source.shape[2], output.shape[2], lowering.cpu)
    return [Task(node, f"lstm_{kind}", params, (Access.by_rows(source, units),), writes, cost)]


def _by_cell(node: Node, slots: range, *dtypes: DType) -> Array:
    """The four gates of each cell side by side."""
    return np.stack([weights(node, slot, *dtypes) for slot in slots], axis=1)


def _bias(node: Node) -> Array:
    if node.input(0).dtype == DType.INT16:
        return _by_cell(node, _BIASES, DType.INT32, DType.INT64).astype(np.int64)
    if node.input(0).dtype == DType.FLOAT32:
        return _by_cell(node, _BIASES, DType.FLOAT32)
    direct, recurrent = (
        -node.input(vector).zero_point * _by_cell(node, slots, DType.INT8).sum(2, np.int64)
        for vector, slots in ((0, _INPUT_WEIGHTS), (_HIDDEN, _RECURRENT_WEIGHTS))
    )
    return np.stack([direct + _by_cell(node, _BIASES, DType.INT32), recurrent], axis=1).astype(np.int32)


def _cell_limit(node: Node) -> float:
    clip: float = node.options.get("cell_clip", 0.0)
    return min(clip, FLOAT_MAX) if clip > 0 else FLOAT_MAX


def _integer_params(node: Node) -> dict[str, Param]:
    source, hidden, cell = node.input(0), node.input(_HIDDEN), node.input(_CELL)
    require_one_scale(node, source, hidden, cell)
    require_symmetric_int16(node, source, hidden)

    def gate_scales(vector: Tensor, slots: range) -> Param:
        reals = [vector.scale * node.input(slot).scale / _GATE_INPUT_SCALE for slot in slots]
        return [int(number) for number in scale_pairs(node, reals, is_wide=source.dtype == DType.INT16).ravel()]

    product = _GATE_OUTPUT_SCALE**2
    reals = (_GATE_OUTPUT_SCALE, product / cell.scale, product / hidden.scale)
    forget_scale, update_scale, hidden_scale = scale_pairs(node, reals).tolist()
    left_shift = round_away(math.log2(cell.scale / _GATE_INPUT_SCALE))
    if abs(left_shift) > 14:
        raise InputError(f"{node}: the scale {cell.scale:g} of {cell} is outside 2^-26 to 2^2")
    limit = int(min(_cell_limit(node) / cell.scale, 32767))
    return {
        "hidden_zero": hidden.zero_point,
        "input_scales": gate_scales(source, _INPUT_WEIGHTS),
        "recurrent_scales": gate_scales(hidden, _RECURRENT_WEIGHTS),
        "forget_scale": forget_scale,
        "update_scale": update_scale,
        "hidden_scale": hidden_scale,
        "cell_low": -limit if node.options.get("cell_clip", 0) > 0 else -32768,
        "cell_high": limit,
        "cell_multiplier": 3 << max(left_shift, 0),
        "cell_shift": max(-left_shift, 0),
        "table": sigmoid_table(),
    }


def _cost(kind: str, depth: int, cells: int, cpu: Processor) -> Cost:
    dots = (dot_counts("centred" if kind == "s8" else kind, 4 * cells, count, cpu) for count in (depth, cells))
    return Cost(f"lstm_{kind}", cpu, (1, -(-cells // 4), *np.sum([*dots], axis=0).tolist()))


OPS = (Op("UNIDIRECTIONAL_SEQUENCE_LSTM", _infer, _lower, types="int8, int16, float32"),)

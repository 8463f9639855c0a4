"""TFLM_DECODE, the custom operator that TFLite Micro's compressor writes in place of a constant.

Its inputs are pairs: the coded values of one output, and 16 bytes that name the method, followed by its table.
"""

from collections.abc import Sequence

import numpy as np

from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import Array, DType, Node, Tensor
from planner.ops.control.custom import custom_code

DECODE = "TFLM_DECODE"
_HEADER_BYTES = 16
_METHOD, _VERSION, _METHOD_VERSION, _WIDTH, _STRIDE = 0, 1, 4, 5, 6
"""Bytes of the header."""
_LOOKUP, _PRUNED = 0, 2
_WIDTH_MASK = 7
_TYPES = (DType.BOOL, DType.INT8, DType.INT16, DType.INT32, DType.INT64, DType.FLOAT32)


def is_decode(node: Node) -> bool:
    return node.op == "CUSTOM" and custom_code(node) == DECODE


def pruned_node(is_kept: Array, values: Sequence[Array], outputs: Sequence[Tensor]) -> Node:
    """It gives each output its values where they are kept, and its zero point elsewhere."""
    header = np.zeros(_HEADER_BYTES, np.uint8)
    header[[_METHOD, _VERSION, _METHOD_VERSION]] = _PRUNED, 1, 1
    arrays = [np.packbits(is_kept), *(np.concatenate([header, each[is_kept].view(np.uint8)]) for each in values)]
    mask, *tables = (Tensor("pruned", DType.UINT8, array.shape, data=array) for array in arrays)
    inputs = tuple(tensor for table in tables for tensor in (mask, table))
    return Node("CUSTOM", inputs, tuple(outputs), {"custom_code": DECODE, "custom_options": b""})


def decoded(node: Node) -> list[Array]:
    """The values of each output."""
    _require(node, len(node.inputs) == 2 * len(node.outputs), "not two inputs for each output")
    stored = [np.frombuffer(node.constant(slot).tobytes(), np.uint8) for slot in range(len(node.inputs))]
    return [_values(node, *each) for each in zip(node.outputs, stored[::2], stored[1::2], strict=True)]


def _values(node: Node, output: Tensor, coded: Array, ancillary: Array) -> Array:
    _require(node, len(ancillary) >= _HEADER_BYTES, "a header that is cut short")
    header, table_bytes = ancillary[:_HEADER_BYTES].tolist(), ancillary[_HEADER_BYTES:]
    is_known = header[_METHOD] in (_LOOKUP, _PRUNED) and header[_VERSION] == header[_METHOD_VERSION] == 1
    if not is_known or output.dtype not in _TYPES:
        raise UnsupportedError(
            f"{node} makes {output} by method {header[_METHOD]}, version {header[_METHOD_VERSION]}; only version 1 of "
            "lookup tables and of pruning is read, so plan the model as it was before it was compressed"
        )
    whole_bytes = len(table_bytes) - len(table_bytes) % output.dtype.item_bytes
    table = table_bytes[:whole_bytes].view(output.dtype.numpy)
    channels = _channels(node, output)
    if header[_METHOD] == _LOOKUP:
        places = _codes(node, coded, output, header[_WIDTH] & _WIDTH_MASK) + channels * header[_STRIDE]
        _require(node, places.max(initial=-1) < len(table), "an index past its table")
        return np.asarray(table[places])
    is_kept = _codes(node, coded, output, 1) == 1
    _require(node, is_kept.sum() <= len(table), "too few values")
    zero_points = np.array(output.quantization.zero_points if output.quantization else (0,), table.dtype)
    values: Array = np.broadcast_to(zero_points[channels], output.shape).copy()
    values[is_kept] = table[: is_kept.sum()]
    return values


def _channels(node: Node, output: Tensor) -> Array:
    """The channel of each value, in a shape that broadcasts."""
    count, axis = (len(output.quantization.scales), output.quantization.axis) if output.quantization else (1, 0)
    if count == 1:
        return np.zeros((), np.int64)
    _require(node, axis in (0, len(output.shape) - 1), "scales along an inner axis")
    return np.arange(count).reshape(-1, *[1] * (len(output.shape) - axis - 1))


def _codes(node: Node, coded: Array, output: Tensor, bits: int) -> Array:
    """They lie end to end, with the highest bit first."""
    _require(node, bits > 0 and output.count * bits <= 8 * len(coded), "too few coded bytes")
    rows = np.unpackbits(coded, count=output.count * bits).reshape(-1, bits)
    codes: Array = np.packbits(rows, 1) >> 8 - bits
    return codes.reshape(output.shape).astype(np.int64)


def _require(node: Node, condition: object, fault: str) -> None:
    if not condition:
        raise InputError(f"{node} has {fault}; the file is damaged, so compress the model again")

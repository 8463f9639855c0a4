"""What each of TFLite Micro's kernels takes from the arena, apart from its tensors.

The sizes are those of its C++ structs. On 32-bit processors they assume four-byte enums, the larger of the two ABIs.
"""

import struct
from dataclasses import dataclass
from typing import NamedTuple

from planner.ir.errors import InputError
from planner.ir.graph import DType, Node
from planner.machine.processor import Feature, Processor
from planner.ops.control.custom import custom_code, custom_options
from planner.ops.control.decode import is_decode
from planner.ops.families import CONVOLUTIONS, DETECTION, WEIGHTED
from planner.ops.weighted.batch_matmul import transposed_operands
from planner.options import Kernels
from planner.tflm import cmsis as tflm_cmsis


@dataclass(frozen=True)
class Build:
    """A build of TFLite Micro. The host's is the Python wheel."""

    cpu: Processor
    kernels: Kernels

    @property
    def pointer_bytes(self) -> int:
        return self.cpu.pointer_bytes


class Needs(NamedTuple):
    options_bytes: int
    options_alignment: int
    state_bytes: int
    """Taken for good when the kernel is initialised."""
    prepared: tuple[int, ...]
    """Taken for good when it is prepared."""
    scratch: tuple[int, ...]


class _OperatorStructs(NamedTuple):
    options: int = 0
    state: int = 0
    more_on_host: int = 0
    """For wider pointers, and because the wheel can decompress weights."""
    cmsis_state: int | None = None


_KERNELS = {
    """ADD_N BATCH_TO_SPACE_ND BROADCAST_ARGS BROADCAST_TO CEIL COS DYNAMIC_UPDATE_SLICE EMBEDDING_LOOKUP EXP
    EXPAND_DIMS FILL FLOOR FLOOR_DIV FLOOR_MOD GATHER_ND LOG LOG_SOFTMAX LOGICAL_AND LOGICAL_NOT LOGICAL_OR MAXIMUM
    MINIMUM NEG READ_VARIABLE REVERSE_V2 ROUND SIN SLICE SQRT SQUARE TRANSPOSE ZEROS_LIKE""": _OperatorStructs(),
    "ARG_MAX ARG_MIN DEPTH_TO_SPACE SHAPE SPACE_TO_DEPTH SPLIT SPLIT_V": _OperatorStructs(4),
    "CAST GATHER PACK UNPACK": _OperatorStructs(8),
    "RESHAPE SQUEEZE": _OperatorStructs(36),
    "RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR": _OperatorStructs(2),
    "ABS PRELU RELU RSQRT": _OperatorStructs(0, 28),
    "ADD": _OperatorStructs(8, 60),
    "ASSIGN_VARIABLE": _OperatorStructs(0, 0, 4),
    "AVERAGE_POOL_2D MAX_POOL_2D": _OperatorStructs(40, 32, cmsis_state=36),
    "BATCH_MATMUL": _OperatorStructs(3, 16, 16, cmsis_state=36),
    "CALL_ONCE": _OperatorStructs(4, 8),
    "CONCATENATION": _OperatorStructs(8, 24, 56),
    "CONV_2D DEPTHWISE_CONV_2D": _OperatorStructs(28, 56, 24, cmsis_state=60),
    "CUMSUM": _OperatorStructs(2),
    "DEQUANTIZE EQUAL GREATER GREATER_EQUAL LESS LESS_EQUAL NOT_EQUAL QUANTIZE": _OperatorStructs(0, 32),
    "DIV": _OperatorStructs(4, 28),
    "ELU": _OperatorStructs(0, 256),
    "FULLY_CONNECTED": _OperatorStructs(16, 48, 24, cmsis_state=72),
    "HARD_SWISH": _OperatorStructs(0, 20),
    "IF WHILE": _OperatorStructs(8, 8),
    "L2_NORMALIZATION": _OperatorStructs(4, 4),
    "L2_POOL_2D": _OperatorStructs(40),
    "LEAKY_RELU": _OperatorStructs(4, 24),
    "LOGISTIC TANH": _OperatorStructs(0, 16),
    "MEAN REDUCE_ALL REDUCE_MAX REDUCE_MIN SUM": _OperatorStructs(1, 44),
    "MIRROR_PAD": _OperatorStructs(4, 20),
    "MUL": _OperatorStructs(4, 36),
    "PAD PADV2": _OperatorStructs(0, 56),
    "RELU6": _OperatorStructs(0, 8),
    "SELECT_V2": _OperatorStructs(0, 1),
    "SOFTMAX": _OperatorStructs(4, 56, 24, cmsis_state=64),
    "SPACE_TO_BATCH_ND": _OperatorStructs(0, 4),
    "SQUARED_DIFFERENCE": _OperatorStructs(0, 112),
    "STRIDED_SLICE": _OperatorStructs(24, 84),
    "SUB": _OperatorStructs(8, 52),
    "SVDF": _OperatorStructs(12, 36, cmsis_state=40),
    "TRANSPOSE_CONV": _OperatorStructs(20, 80, 8, cmsis_state=80),
    "UNIDIRECTIONAL_SEQUENCE_LSTM": _OperatorStructs(16, 688, cmsis_state=912),
    "VAR_HANDLE": _OperatorStructs(8, 4),
}
_STRUCTS = {op: structs for ops, structs in _KERNELS.items() for op in ops.split()}
BUILTINS = frozenset(_STRUCTS)

_REDUCTIONS = ("MEAN", "SUM", "REDUCE_ALL", "REDUCE_MAX", "REDUCE_MIN")
_ALL_CONVOLUTIONS = (*CONVOLUTIONS, "TRANSPOSE_CONV")
_COPY_THEIR_SHAPE = ("DEPTH_TO_SPACE", "GATHER", "GATHER_ND", "L2_POOL_2D", "SPACE_TO_DEPTH")
_OPTIONS_HOLD_POINTERS = ("FULLY_CONNECTED", "VAR_HANDLE")
_PREPARED_FOR_INT8 = {"ADD_N": 40, "CUMSUM": 36, "LOG_SOFTMAX": 40}
_SOFTMAX_TABLE_BYTES = 513 * 2
_MATMUL_QUANTIZATION_BYTES = 28
_DETECTION_STATE_BYTES = 112
_DECODER_BYTES = 80
"""As on the host, which bounds it on 32-bit processors."""


def needs(node: Node, build: Build) -> Needs:
    """Nothing is counted for a custom operator, other than the detection and decoding ones that TFLite Micro ships."""
    if is_decode(node):
        return Needs(0, 1, 0, _decoders(node, build), ())
    if node.op == "CUSTOM":
        known = custom_code(node) == DETECTION
        return Needs(0, 1, _DETECTION_STATE_BYTES, (), _detection_scratch(node)) if known else Needs(0, 1, 0, (), ())
    structs = _STRUCTS[node.op]
    state = structs.state + structs.more_on_host * (build.cpu.has(Feature.HOSTED))
    options = structs.options, 1 if structs.options % 4 else 4
    if build.cpu.has(Feature.HOSTED) and node.op in _OPTIONS_HOLD_POINTERS:
        options = 2 * structs.options, build.pointer_bytes
    prepared, scratch = _prepared(node, build), _scratch(node, build)
    if build.kernels == "cmsis-nn" and structs.cmsis_state:
        return Needs(*options, structs.cmsis_state, *tflm_cmsis.buffers(node, build.cpu, prepared, scratch))
    return Needs(*options, state, prepared, scratch)


def _decoders(node: Node, build: Build) -> tuple[int, ...]:
    """A list of them, and one for each output. Pruning copies the zero points of several channels."""
    channels = (len(tensor.quantization.scales) for tensor in node.outputs if tensor.quantization)
    zero_points = (count for count in channels if count > 1)
    return build.pointer_bytes * len(node.outputs), *[_DECODER_BYTES] * len(node.outputs), *zero_points


def looks_twice(node: Node) -> bool:
    """While it is prepared, it holds two descriptions of its operands."""
    return node.op in _ALL_CONVOLUTIONS or node.op in _REDUCTIONS


def _shape_bytes(rank: int) -> int:
    return 4 + 4 * rank


def _prepared(node: Node, build: Build) -> tuple[int, ...]:
    if node.op in _ALL_CONVOLUTIONS:
        return (4 * node.output.shape[3],) * 2
    if node.op == "FULLY_CONNECTED":
        quantization = node.input(1).quantization
        return (4 * len(quantization.scales),) * 2 if quantization and len(quantization.scales) > 1 else ()
    if node.op == "SOFTMAX" and node.input(0).dtype is DType.INT16:
        return (_SOFTMAX_TABLE_BYTES,) * 2
    if node.op in _PREPARED_FOR_INT8 and node.output.dtype is DType.INT8:
        return (_PREPARED_FOR_INT8[node.op],)
    if node.op in _COPY_THEIR_SHAPE:
        return (_shape_bytes(len(node.output.shape)),)
    if node.op == "EMBEDDING_LOOKUP":
        return _shape_bytes(len(node.output.shape)), 2 * build.pointer_bytes
    if node.op == "BATCH_MATMUL":
        sizes = [_MATMUL_QUANTIZATION_BYTES] * (node.output.dtype is not DType.FLOAT32)
        given = transposed_operands(node)
        transposed = given.left, not given.right
        for operand, is_transposed in zip(node.reads, transposed, strict=False):
            sizes += [3 * build.pointer_bytes, _shape_bytes(len(operand.shape)), operand.size_bytes] * is_transposed
        return (*sizes, _shape_bytes(len(node.output.shape)))
    return ()


def _scratch(node: Node, build: Build) -> tuple[int, ...]:
    if node.op in WEIGHTED:
        return (node.input(1).count,) if node.input(1).dtype is DType.INT4 else ()
    if node.op in _REDUCTIONS:
        has_sums = node.op in ("MEAN", "SUM") and node.input(0).dtype in (DType.INT8, DType.INT16)
        return (4 * node.output.count,) * has_sums + (4 * len(node.input(0).shape), 4 * node.input(1).count)
    if node.op == "TRANSPOSE_CONV" and node.output.dtype is not DType.FLOAT32:
        bias = node.optional(3)
        widened = (8 * bias.count,) if bias and bias.dtype is DType.INT16 else ()
        return (*widened, 4 * node.output.size_bytes)
    if node.op == "SVDF":
        sums = 4 * node.input(0).shape[0] * node.input(1).shape[0]
        return (sums, 4 * node.output.count) if node.input(0).dtype is DType.INT8 else (sums,)
    if node.op == "UNIDIRECTIONAL_SEQUENCE_LSTM":
        return (node.input(19).size_bytes,) * 4
    if node.op == "ADD_N":
        return (build.pointer_bytes * len(node.inputs),)
    return (4 * len(node.input(0).shape),) * 2 if node.op == "MIRROR_PAD" else ()


def _detection_scratch(node: Node) -> tuple[int, ...]:
    from flatbuffers import flexbuffers

    try:
        options = flexbuffers.GetRoot(custom_options(node)).AsMap
        detections, classes = (options[name].AsInt for name in ("max_detections", "num_classes"))
        boxes = node.input(0).shape[1]
    except (LookupError, TypeError, ValueError, OverflowError, struct.error):
        raise InputError(f"{node} needs boxes of rank 3, and max_detections and num_classes as options") from None
    words_per_box = 4, 1, 1, detections, detections, 1, detections, max(classes, detections), min(boxes, detections)
    return boxes, 4 * node.input(1).count, *(4 * boxes * words for words in words_per_box)

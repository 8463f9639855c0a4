"""The types of data that TFLite Micro's kernels take. Many of them object only at the first inference."""

from planner.ir.graph import DType, Node

_OPERATORS_BY_TYPES = {
    "bool": "LOGICAL_NOT REDUCE_ALL",
    "float32": "CEIL COS EXP FLOOR FLOOR_DIV FLOOR_MOD L2_POOL_2D LOG NEG ROUND SIN SQRT SQUARE",
    "float32 int8": """ADD_N ARG_MAX ARG_MIN BATCH_TO_SPACE_ND CUMSUM DEPTH_TO_SPACE ELU EMBEDDING_LOOKUP GATHER
        GATHER_ND HARD_SWISH L2_NORMALIZATION LOG_SOFTMAX MIRROR_PAD REDUCE_MAX REDUCE_MIN RESIZE_BILINEAR
        SPACE_TO_BATCH_ND SPACE_TO_DEPTH SVDF""",
    "float32 int8 int16": """ABS AVERAGE_POOL_2D BATCH_MATMUL CONV_2D DEPTHWISE_CONV_2D EXPAND_DIMS FULLY_CONNECTED
        LEAKY_RELU LOGISTIC MAX_POOL_2D MEAN PRELU RELU RELU6 RESIZE_NEAREST_NEIGHBOR RSQRT SELECT_V2 SOFTMAX SUM TANH
        TRANSPOSE TRANSPOSE_CONV UNIDIRECTIONAL_SEQUENCE_LSTM""",
    "float32 int8 int16 int32": "ADD DYNAMIC_UPDATE_SLICE MUL PAD PADV2 SPLIT SPLIT_V SQUARED_DIFFERENCE SUB UNPACK",
    "float32 int8 int16 int32 bool": "SLICE STRIDED_SLICE",
    "float32 int8 int16 int32 int64": "GREATER MAXIMUM MINIMUM PACK",
    "float32 int8 int16 int32 int64 bool": "CONCATENATION",
    "float32 int8 int16 int32 int64 uint8 bool": "REVERSE_V2",
    "float32 int8 int16 int32 uint32 bool": "CAST",
    "float32 int8 int16 int32 uint8": "QUANTIZE",
    "float32 int8 int32": "DIV FILL",
    "float32 int8 int32 int64": "GREATER_EQUAL LESS LESS_EQUAL ZEROS_LIKE",
    "float32 int8 int32 int64 bool": "EQUAL NOT_EQUAL",
    "int8 int16 uint8": "DEQUANTIZE",
}
TYPES = {op: tuple(map(DType, types.split())) for types, ops in _OPERATORS_BY_TYPES.items() for op in ops.split()}
"""Operators that are not listed take any."""

DATA_SLOTS = {"EMBEDDING_LOOKUP": 1, "FILL": 1, "SELECT_V2": 1, "SPLIT": 1, "TRANSPOSE_CONV": 2}
"""Where the data is not the first operand."""

_QUANTIZES_TO = {
    DType.FLOAT32: (DType.INT8, DType.INT16),
    DType.INT8: (DType.INT8, DType.UINT8, DType.INT16, DType.INT32),
    DType.INT16: (DType.INT8, DType.INT16, DType.INT32),
    DType.INT32: (DType.INT8, DType.INT16),
    DType.UINT8: (DType.INT8,),
}
_LSTM_INPUTS = [slot < 9 or 12 <= slot < 16 or slot in (18, 19) for slot in range(24)]


def refused_form(node: Node) -> str | None:
    """What its kernel would object to, as words that follow the operator's name."""
    if node.op not in TYPES:
        return None
    dtype = node.input(DATA_SLOTS.get(node.op, 0)).dtype
    if dtype not in TYPES[node.op]:
        return f"on {dtype}"
    if node.op == "QUANTIZE" and node.output.dtype not in _QUANTIZES_TO[dtype]:
        return f"from {dtype} to {node.output.dtype}"
    if node.op == "UNIDIRECTIONAL_SEQUENCE_LSTM" and [t is not None for t in node.inputs] != _LSTM_INPUTS:
        return "in any form but the plain one with 24 operands"
    return None

"""A small model for every operator that TFLite Micro has."""

import numpy as np
from flatbuffers import flexbuffers

from planner.ops.families import DETECTION
from tests.support import stateful
from tests.support.layers import Builder

SHAPE = (1, 4, 4, 4)


def floats(b, shape=SHAPE):
    return b.input(shape, "float32")


def flags(b):
    return b.input(SHAPE, "bool")


def unary(op, *operands, out=None, source=floats, **options):
    return lambda b: b.op(op, [source(b), *operands], out, **options)


def binary(op, source=floats, dtype=None):
    return lambda b: b.op(op, [source(b), source(b)], dtype and b.tensor(SHAPE, dtype))


def int8(b, shape=SHAPE):
    return b.input(shape, scale=0.05, zero_point=0)


def branches(b, op):
    def callee(result):
        graph = b.subgraph()
        x = graph.input([1], "float32")
        return graph.outputs(result(graph, x)).index

    negated = callee(lambda graph, x: graph.op("NEG", [x]))
    if op == "IF":
        operands = [b.input([1], "bool"), floats(b, [1])]
        return b.op(op, operands, b.like(operands[1]), then_subgraph_index=negated, else_subgraph_index=negated)
    positive = callee(lambda graph, x: graph.op("GREATER", [x, [0.0]], graph.tensor([1], "bool")))
    return b.op(op, [floats(b, [1])], cond_subgraph_index=positive, body_subgraph_index=negated)


def resource(b):
    name = f"v{len(b.graph.tensors)}"
    stateful.call_once(b, lambda start: stateful.assign(start, stateful.handle(start, name), np.ones(9, np.float32)))
    b.op("READ_VARIABLE", [stateful.handle(b, name)], b.tensor([9], "float32"))


def svdf(b):
    weights = [b.constant(np.ones(shape, kind), scale=0.01) for shape, kind in (((12, 8), "int8"), ((12, 5), "int16"))]
    operands = [int8(b, (2, 8)), *weights, b.constant([0] * 6, scale=0.0001), b.variable((2, 60), "int16", scale=0.01)]
    b.op("SVDF", operands, (2, 6), rank=2, fused_activation_function="RELU")


def lstm(b, quantised=False):
    def operand(shape, dtype, scale):
        return b.constant(np.ones(shape, dtype), scale=scale) if quantised else b.constant(np.ones(shape, np.float32))

    x = int8(b, (2, 3, 8)) if quantised else floats(b, (2, 3, 8))
    weights = [operand((10, depth), "int8", 0.01) for depth in (8, 10) for _ in range(4)]
    biases = [operand(10, "int32", 0.0005) for _ in range(4)]
    cell = b.variable((2, 10), "int16", scale=2**-11) if quantised else b.variable((2, 10), "float32")
    state = [b.variable((2, 10), x.dtype, scale=x.scale), cell]
    operands = [x, *weights, *[None] * 3, *biases, None, None, *state, *[None] * 4]
    b.op("UNIDIRECTIONAL_SEQUENCE_LSTM", operands, (2, 3, 10), fused_activation_function="TANH")


def transposed(b, channels=4):
    x, weights = int8(b, (1, 4, 4, channels)), b.constant(np.ones((5, 3, 3, channels), np.int8), scale=[0.01] * 5)
    b.op("TRANSPOSE_CONV", [[1, 8, 8, 5], weights, x], b.like(x, (1, 8, 8, 5)), stride_h=2, stride_w=2)


def detection(b):
    options = {"max_detections": 3, "max_classes_per_detection": 1, "num_classes": 5, "nms_iou_threshold": 0.5}
    operands = [floats(b, (1, 20, 4)), floats(b, (1, 20, 6)), np.ones((20, 4), np.float32)]
    results = [b.tensor(shape, "float32") for shape in ((1, 3, 4), (1, 3), (1, 3), (1,))]
    b.custom(DETECTION, operands, results, bytes(flexbuffers.Dumps(options)))


def several(op, operands, shape, **options):
    return lambda b: b.op(op, operands(b), [b.tensor(shape, "float32") for _ in range(2)], **options)


FLOAT_UNARY = (
    "ABS CEIL COS ELU EXP FLOOR HARD_SWISH L2_NORMALIZATION LEAKY_RELU LOG LOGISTIC NEG RELU RELU6 ROUND RSQRT"
)
FLOAT_UNARY += " LOG_SOFTMAX SIN SQRT SQUARE TANH ZEROS_LIKE"
FLOAT_BINARY = "ADD ADD_N DIV FLOOR_DIV FLOOR_MOD MAXIMUM MINIMUM MUL PRELU SQUARED_DIFFERENCE SUB"
COMPARISONS = "EQUAL GREATER GREATER_EQUAL LESS LESS_EQUAL NOT_EQUAL"
MARGINS = [[0, 0], [1, 1], [1, 1], [0, 0]]
REDUCTIONS = "MEAN SUM REDUCE_MAX REDUCE_MIN"
LAYERS = {
    **{op: unary(op) for op in FLOAT_UNARY.split()},
    **{op: binary(op) for op in FLOAT_BINARY.split()},
    **{op: binary(op, dtype="bool") for op in COMPARISONS.split()},
    **{op: binary(op, flags) for op in ("LOGICAL_AND", "LOGICAL_OR")},
    **{op: unary(op, [1, 2], out=(1, 4), source=int8) for op in REDUCTIONS.split()},
    **{op: unary(op, MARGINS, out=(1, 6, 6, 4)) for op in ("PAD", "PADV2", "MIRROR_PAD")},
    **{op: unary(op, [8, 8], out=(1, 8, 8, 4)) for op in ("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR")},
    **{op: lambda b, op=op: b.op(op, [floats(b), 3], b.tensor(SHAPE[:3], "int32")) for op in ("ARG_MAX", "ARG_MIN")},
    **{op: lambda b, op=op: branches(b, op) for op in ("IF", "WHILE")},
    **{f"{kind}_POOL_2D": lambda b, kind=kind: b.pool(floats(b), kind) for kind in ("AVERAGE", "MAX", "L2")},
    "ADD_N int8": binary("ADD_N", int8),
    "ASSIGN_VARIABLE CALL_ONCE READ_VARIABLE VAR_HANDLE": resource,
    "AVERAGE_POOL_2D int8": lambda b: b.pool(int8(b), "AVERAGE"),
    "BATCH_MATMUL": lambda b: b.op("BATCH_MATMUL", [floats(b), floats(b)], adj_x=True),
    "BATCH_MATMUL int8": binary("BATCH_MATMUL", int8),
    "BATCH_TO_SPACE_ND": lambda b: b.op("BATCH_TO_SPACE_ND", [floats(b, (4, 2, 2, 4)), [2, 2], [[0, 0]] * 2], SHAPE),
    "BROADCAST_ARGS": lambda b: b.op("BROADCAST_ARGS", [b.input([2], "int32"), [1, 1]]),
    "BROADCAST_TO": unary("BROADCAST_TO", [2, 4, 4, 4], out=(2, 4, 4, 4)),
    "CAST": lambda b: b.op("CAST", [floats(b)], b.tensor(SHAPE, "int32")),
    "CONCATENATION": lambda b: b.op("CONCATENATION", [floats(b), floats(b)], (2, 4, 4, 4)),
    "CONV_2D": lambda b: b.conv(int8(b), 7, 3),
    "CONV_2D float": lambda b: b.conv(floats(b), 7, 3),
    "CONV_2D int16": lambda b: b.conv(b.input(SHAPE, "int16"), 7, 3),
    "CONV_2D int4": lambda b: b.conv(int8(b), 7, 3, weight_dtype="int4"),
    "CONV_2D row": lambda b: b.conv(int8(b, (1, 1, 20, 12)), 7, (1, 4)),
    "CUMSUM": unary("CUMSUM", 1, source=int8),
    "CUSTOM": detection,
    "DEPTHWISE_CONV_2D": lambda b: b.depthwise(int8(b), 5),
    "DEPTHWISE_CONV_2D int4": lambda b: b.depthwise(int8(b), weight_dtype="int4"),
    "DEPTHWISE_CONV_2D grey": lambda b: b.depthwise(int8(b, (1, 6, 6, 1)), multiplier=8),
    "DEPTH_TO_SPACE": unary("DEPTH_TO_SPACE", out=(1, 8, 8, 1), block_size=2),
    "DEQUANTIZE": lambda b: b.op("DEQUANTIZE", [int8(b)], b.tensor(SHAPE, "float32")),
    "DYNAMIC_UPDATE_SLICE": lambda b: b.op("DYNAMIC_UPDATE_SLICE", [floats(b), floats(b), [0] * 4]),
    "EMBEDDING_LOOKUP": lambda b: b.op("EMBEDDING_LOOKUP", [[0], floats(b)], b.tensor(SHAPE, "float32")),
    "EXPAND_DIMS": unary("EXPAND_DIMS", 0, out=(1, *SHAPE)),
    "FILL": lambda b: b.op("FILL", [SHAPE, floats(b, ())], b.tensor(SHAPE, "float32")),
    "FULLY_CONNECTED": lambda b: b.dense(int8(b), 9),
    "FULLY_CONNECTED by channel": lambda b: b.dense(int8(b), 9, per_channel=True),
    "FULLY_CONNECTED by row": lambda b: b.dense(int8(b), 9, keep_dims=True),
    "FULLY_CONNECTED int4": lambda b: b.dense(int8(b), 9, weight_dtype="int4"),
    "GATHER": unary("GATHER", [0]),
    "GATHER_ND": unary("GATHER_ND", [[0]]),
    "LOGICAL_NOT": unary("LOGICAL_NOT", source=flags),
    "LOG_SOFTMAX int8": lambda b: b.op("LOG_SOFTMAX", [int8(b)], b.tensor(SHAPE, scale=1 / 16, zero_point=127)),
    "MEAN float": unary("MEAN", [1, 2], out=(1, 4)),
    "PACK": lambda b: b.op("PACK", [floats(b), floats(b)], (2, *SHAPE), values_count=2),
    "QUANTIZE": lambda b: b.op("QUANTIZE", [floats(b)], b.tensor(SHAPE, scale=0.1)),
    "REDUCE_ALL": unary("REDUCE_ALL", [1, 2], out=(1, 4), source=flags),
    "RESHAPE": unary("RESHAPE", [64], out=(64,)),
    "REVERSE_V2": unary("REVERSE_V2", [1]),
    "SELECT_V2": lambda b: b.op("SELECT_V2", [flags(b), floats(b), floats(b)], b.tensor(SHAPE, "float32")),
    "SHAPE": lambda b: b.op("SHAPE", [floats(b)], b.tensor([4], "int32"), out_type="INT32"),
    "SLICE": unary("SLICE", [0] * 4, SHAPE),
    "SOFTMAX": unary("SOFTMAX", beta=1.0),
    "SOFTMAX int16": lambda b: b.op("SOFTMAX", [b.input(SHAPE, "int16", 2**-15)], beta=1.0),
    "SPACE_TO_BATCH_ND": unary("SPACE_TO_BATCH_ND", [2, 2], [[0, 0]] * 2, out=(4, 2, 2, 4)),
    "SPACE_TO_DEPTH": unary("SPACE_TO_DEPTH", out=(1, 2, 2, 16), block_size=2),
    "SPLIT": several("SPLIT", lambda b: [1, floats(b)], (1, 2, 4, 4), num_splits=2),
    "SPLIT_V": several("SPLIT_V", lambda b: [floats(b), [2, 2], 1], (1, 2, 4, 4), num_splits=2),
    "SQUEEZE": unary("SQUEEZE", out=SHAPE[1:]),
    "STRIDED_SLICE": unary("STRIDED_SLICE", [0] * 4, SHAPE, [1] * 4),
    "SVDF": svdf,
    "TRANSPOSE": unary("TRANSPOSE", [0, 2, 1, 3]),
    "TRANSPOSE_CONV": transposed,
    "TRANSPOSE_CONV deep": lambda b: transposed(b, 20),
    "UNIDIRECTIONAL_SEQUENCE_LSTM": lstm,
    "UNIDIRECTIONAL_SEQUENCE_LSTM int8": lambda b: lstm(b, quantised=True),
    "UNPACK": several("UNPACK", lambda b: [floats(b, (2, 4))], (4,), num=2),
}


def model_of(name, copies=8):
    """Several of them, between options of other sizes, so that alignment hides no difference."""
    b = Builder()
    for copy in range(copies):
        LAYERS[name](b)
        if copy % 3 == 0:
            LAYERS["MUL"](b)
    return b.build()

"""Rewrites the generated part of docs/operators.md from the definitions: `python -m docs.operator_table`."""

import re
import textwrap
from pathlib import Path

from planner.ops import definitions
from planner.ops.control.history import RECALL, REMEMBER
from planner.ops.control.scan import SCAN
from planner.ops.definition import Op
from planner.ops.shipped import Shipped

PAGE = Path(__file__).with_name("operators.md")

_TFLITE_MICRO = """
    ABS ADD ADD_N ARG_MAX ARG_MIN ASSIGN_VARIABLE AVERAGE_POOL_2D BATCH_MATMUL BATCH_TO_SPACE_ND BROADCAST_ARGS
    BROADCAST_TO CALL_ONCE CAST CEIL CONCATENATION CONV_2D COS CUMSUM DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE DIV
    DYNAMIC_UPDATE_SLICE ELU EMBEDDING_LOOKUP EQUAL EXP EXPAND_DIMS FILL FLOOR FLOOR_DIV FLOOR_MOD FULLY_CONNECTED
    GATHER GATHER_ND GREATER GREATER_EQUAL HARD_SWISH IF L2_NORMALIZATION L2_POOL_2D LEAKY_RELU LESS LESS_EQUAL LOG
    LOGICAL_AND LOGICAL_NOT LOGICAL_OR LOGISTIC LOG_SOFTMAX MAXIMUM MAX_POOL_2D MEAN MINIMUM MIRROR_PAD MUL NEG
    NOT_EQUAL PACK PAD PADV2 PRELU QUANTIZE READ_VARIABLE REDUCE_ALL REDUCE_MAX REDUCE_MIN RELU RELU6 RESHAPE
    RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR REVERSE_V2 ROUND RSQRT SELECT_V2 SHAPE SIN SLICE SOFTMAX SPACE_TO_BATCH_ND
    SPACE_TO_DEPTH SPLIT SPLIT_V SQRT SQUARE SQUARED_DIFFERENCE SQUEEZE STRIDED_SLICE SUB SUM SVDF TANH TRANSPOSE
    TRANSPOSE_CONV UNIDIRECTIONAL_SEQUENCE_LSTM UNPACK VAR_HANDLE WHILE ZEROS_LIKE
"""
TFLITE_MICRO = _TFLITE_MICRO.split()
"""The builtin operators that TFLite Micro's resolver can register, at its commit 90b983c."""


def _row(op: Op) -> str:
    types = "resolved when planning; its result must be known then" if op.always_folds else op.types
    return f"| `{op.name}` | {types} | {'' if op.name in TFLITE_MICRO else 'yes'} |"


def generated() -> str:
    ops = {name: op for name, op in definitions().items() if not isinstance(op, Shipped)}
    missing = ", ".join(f"`{name}`" for name in TFLITE_MICRO if name not in ops) or "none"
    summary = f"Of the {len(TFLITE_MICRO)} builtin operators that TFLite Micro registers, these are missing: {missing}."
    rows = [_row(ops[name]) for name in sorted(ops) if name not in ("CUSTOM", RECALL, REMEMBER, SCAN)]
    header = ["| Operator | Types | Beyond TFLite Micro |", "|---|---|---|"]
    return "\n".join([textwrap.fill(summary, 120), "", *header, *rows])


def updated(page: str) -> str:
    return re.sub(r"(?s)(<!-- generated.*?-->\n).*(<!-- end -->)", lambda at: f"{at[1]}{generated()}\n{at[2]}", page)


if __name__ == "__main__":
    PAGE.write_text(updated(PAGE.read_text()))

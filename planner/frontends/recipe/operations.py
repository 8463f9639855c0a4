"""How tflchef spells operators and their options.

Its names are the schema's, apart from case, underscores and the exceptions listed here. So any builtin operator can be
written in a recipe, with the options block that is named after it.
"""

from functools import cache
from typing import Any

from planner import schema
from planner.ir.errors import InputError

_TYPE_ALIASES = {"l2normalize": "L2_NORMALIZATION"}
_BLOCK_ALIASES = {"l2norm": "L2_NORMALIZATION", "batchtospace": "BATCH_TO_SPACE_ND", "all": "REDUCE_ALL"}
_CUSTOM_TYPES = ("AddV2", "All", "BatchMatMulV2", "Erf", "MatMul", "MatrixBandPart", "MaxPoolWithArgmax")
"""Early recipes name these without saying that they are custom."""

_USERS_OF_TABLE = {
    "Conv3DOptions": ("CONV_3D_TRANSPOSE",),
    "L2NormOptions": ("L2_NORMALIZATION",),
    "MaximumMinimumOptions": ("MAXIMUM", "MINIMUM"),
    "Pool2DOptions": ("AVERAGE_POOL_2D", "L2_POOL_2D", "MAX_POOL_2D"),
    "RandomOptions": ("MULTINOMIAL", "RANDOM_STANDARD_NORMAL", "RANDOM_UNIFORM"),
    "ReducerOptions": ("MEAN", "SUM", "REDUCE_ALL", "REDUCE_ANY", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD"),
    "SequenceRNNOptions": ("UNIDIRECTIONAL_SEQUENCE_RNN",),
}

FIELD_SPELLINGS = {
    "fused_activation_function": ("activation",),
    "squeeze_dims": ("squeeze_dim",),
    "adj_x": ("adj_x", "adjoint_lhs"),
    "adj_y": ("adj_y", "adjoint_rhs"),
}

# Where tflchef's default is not the schema's: by field, or by table and field.
_DEFAULTS: dict[str, Any] = {
    "padding": "VALID",
    **dict.fromkeys(("stride_d", "stride_h", "stride_w", "filter_height", "filter_width", "depth_multiplier"), 1),
    "output_type": "INT64",
    "out_type": "INT32",
    "validate_indices": True,
    "LeakyReluOptions.alpha": 0.2,
    "LocalResponseNormalizationOptions.radius": 5,
    "LocalResponseNormalizationOptions.bias": 1.0,
    "LocalResponseNormalizationOptions.alpha": 1.0,
    "LocalResponseNormalizationOptions.beta": 0.5,
    "OneHotOptions.axis": -1,
}


def builtin(operation: Any, label: str) -> str:
    """The schema's name for the operation's type."""
    if operation.extype.lower() == "custom" or operation.type in _CUSTOM_TYPES:
        return "CUSTOM"
    name = (_builtins() | _TYPE_ALIASES).get(_key(operation.type))
    if name is None:
        raise InputError(f'{label} is no builtin operator; correct its type, or mark it with extype: "Custom"')
    return name


def builtin_of_block(block: str) -> str | None:
    """conv2d_options belongs to CONV_2D."""
    return (_builtins() | _BLOCK_ALIASES).get(_key(block.removesuffix("_options")))


@cache
def options_tables() -> dict[str, str]:
    """The options table of each builtin that has one."""
    named = {_key(table.removesuffix("Options")): table for table in schema.enum_values("BuiltinOptions")}
    tables = {name: named[key] for key, name in _builtins().items() if key in named}
    return tables | {user: table for table, users in _USERS_OF_TABLE.items() for user in users}


def default(table: str, field: str) -> Any:
    """None where the schema's default holds."""
    return _DEFAULTS.get(f"{table}.{field}", _DEFAULTS.get(field))


@cache
def _builtins() -> dict[str, str]:
    return {_key(name): name for name in schema.enum_values("BuiltinOperator")}


def _key(name: str) -> str:
    return name.replace("_", "").lower()

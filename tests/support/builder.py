"""Writes .tflite files with LiteRT's schema, so that no test relies on the reader it checks.

Nothing is validated or inferred here: a test can build a wrong model as easily as a right one.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

_SHARED_OPTIONS = {
    "Pool2D": "AVERAGE_POOL_2D MAX_POOL_2D L2_POOL_2D",
    "Reducer": "MEAN SUM REDUCE_PROD REDUCE_MAX REDUCE_MIN REDUCE_ANY REDUCE_ALL",
    "MaximumMinimum": "MAXIMUM MINIMUM",
    "L2Norm": "L2_NORMALIZATION",
    "SequenceRNN": "UNIDIRECTIONAL_SEQUENCE_RNN",
    "Conv3D": "CONV_3D_TRANSPOSE",
}
_OPTION_TABLES = {name.lower(): name for name in vars(schema.BuiltinOptions)}
_OPTION_TABLES |= {
    op.replace("_", "").lower() + "options": f"{table}Options"
    for table, ops in _SHARED_OPTIONS.items()
    for op in ops.split()
}
_OPTION_ENUMS = (
    schema.ActivationFunctionType,
    schema.Padding,
    schema.TensorType,
    schema.MirrorPadMode,
    schema.LSTMKernelType,
    schema.FullyConnectedOptionsWeightsFormat,
)
_SPREAD_STEPS = {"int8": 74, "uint8": 74, "int16": 74 * 256}


@dataclass(eq=False)
class Tensor:
    index: int
    shape: tuple[int, ...]
    dtype: str
    scale: Any
    zero_point: Any
    spread: float
    """Roughly the root mean square of its real values, from which layers choose their scales."""
    table: schema.TensorT
    """What is written; a test may change any field."""


class _AlignedBuffer(schema.BufferT):
    def Pack(self, builder):
        builder.Prep(16, len(self.data))
        return super().Pack(builder)


def _option_value(value):
    for enum in _OPTION_ENUMS:
        if isinstance(value, str) and hasattr(enum, value):
            return getattr(enum, value)
    return value


def _options(op: str, values: dict[str, Any]):
    """The operator's options table and its union tag. Keywords are the schema's field names."""
    name = _OPTION_TABLES.get(op.replace("_", "").lower() + "options")
    if name is None:
        assert not values, f"{op} has no options"
        return None, schema.BuiltinOptions.NONE
    table = getattr(schema, f"{name}T")()
    fields = {field.lower(): field for field in vars(table)}
    for keyword, value in values.items():
        is_text = keyword in ("container", "shared_name")
        setattr(table, fields[keyword.replace("_", "")], value if is_text else _option_value(value))
    return table, getattr(schema.BuiltinOptions, name)


def _pack_nibbles(values):
    nibbles = np.append(values.ravel(), [0] * (values.size % 2)).astype(np.uint8) & 15
    return nibbles[::2] | nibbles[1::2] << 4


class GraphBuilder:
    """One subgraph of a model. `model` and `graph` are the schema's objects, open to any further change."""

    def __init__(self, seed: int = 0, parent: GraphBuilder | None = None):
        self.rng = parent.rng if parent else np.random.default_rng(seed)
        self.model = parent.model if parent else schema.ModelT()
        if not parent:
            self.model.version, self.model.buffers = 3, [schema.BufferT()]
            self.model.operatorCodes, self.model.subgraphs = [], []
        self.graph = schema.SubGraphT()
        self.graph.tensors, self.graph.operators, self.graph.inputs, self.graph.outputs = [], [], [], []
        self.index = len(self.model.subgraphs)
        self.model.subgraphs.append(self.graph)

    def subgraph(self):
        """A builder for another subgraph: name it by its `index`, and finish it with `outputs`."""
        return type(self)(parent=self)

    def tensor(self, shape, dtype="int8", scale=None, zero_point=0, axis=0, name=None) -> Tensor:
        """A tensor with no quantisation unless `scale` is given. A sequence of scales runs along `axis`."""
        table, index = schema.TensorT(), len(self.graph.tensors)
        table.shape, table.type = [int(size) for size in shape], getattr(schema.TensorType, dtype.upper())
        table.name = f"t{index}" if name is None else name
        spread = 0.6
        if scale is not None:
            scales = np.atleast_1d(np.asarray(scale, np.float32))
            table.quantization = schema.QuantizationParametersT()
            table.quantization.scale, table.quantization.quantizedDimension = scales, axis
            table.quantization.zeroPoint = np.array(np.broadcast_to(zero_point, scales.shape), np.int64)
            off_centre = np.mean(zero_point) - 128 * (dtype == "uint8")
            spread = float(np.mean(scales) * np.hypot(_SPREAD_STEPS.get(dtype, 1), off_centre))
        self.graph.tensors.append(table)
        return Tensor(index, tuple(table.shape), dtype, scale, zero_point, spread, table)

    def like(self, tensor: Tensor, shape=None, **changes) -> Tensor:
        """A new tensor of the same type and quantisation, but for the given changes."""
        fields = {"dtype": tensor.dtype, "scale": tensor.scale, "zero_point": tensor.zero_point} | changes
        result = self.tensor(tensor.shape if shape is None else shape, **fields)
        if not changes:
            result.spread = tensor.spread
        return result

    def input(self, shape, dtype="int8", scale="auto", zero_point=None, name=None) -> Tensor:
        """A graph input. 8- and 16-bit types get a random quantisation unless one, or `scale=None`, is given."""
        if scale == "auto":
            scale = self.random_scale(dtype)
        if zero_point is None:
            zero_point = 0 if scale is None else self.random_zero_point(dtype)
        tensor = self.tensor(shape, dtype, scale, zero_point, name=name)
        self.graph.inputs.append(tensor.index)
        return tensor

    def random_scale(self, dtype: str) -> float | None:
        return float(np.float32(self.rng.uniform(2, 4) / _SPREAD_STEPS[dtype])) if dtype in _SPREAD_STEPS else None

    def random_zero_point(self, dtype: str) -> int:
        return int(self.rng.integers(-20, 21)) + 128 * (dtype == "uint8") if dtype in ("int8", "uint8") else 0

    def constant(self, values, dtype=None, **fields) -> Tensor:
        """An array keeps its type; Python ints become int32 and floats float32. "int4" is packed."""
        if dtype is None:
            dtype = np.asarray(values).dtype.name
            dtype = dtype if isinstance(values, np.ndarray | np.generic) else dtype.replace("64", "32")
        array = np.asarray(values, "int8" if dtype == "int4" else dtype)
        tensor, buffer = self.tensor(array.shape, dtype, **fields), _AlignedBuffer()
        buffer.data = _pack_nibbles(array) if dtype == "int4" else np.frombuffer(array.tobytes(), np.uint8)
        tensor.table.buffer = len(self.model.buffers)
        self.model.buffers.append(buffer)
        return tensor

    def variable(self, shape, dtype="int8", **fields) -> Tensor:
        tensor = self.tensor(shape, dtype, **fields)
        tensor.table.isVariable = True
        return tensor

    def op(self, name: str, inputs, out=None, intermediates=(), **options):
        """Adds a builtin operator and returns its output, or the list of them.

        An input is a tensor, None for an absent one, or values for a constant. `out` is a tensor, a list of tensors,
        or a tuple: the shape of a tensor like the first input. By default the output is just like that input.
        """
        operator, out = self._operator(getattr(schema.BuiltinOperator, name), None, inputs, out)
        operator.builtinOptions, operator.builtinOptionsType = _options(name, options)
        operator.intermediates = [tensor.index for tensor in intermediates] or None
        return out

    def custom(self, name: str, inputs, out=None, options: bytes = b""):
        operator, out = self._operator(schema.BuiltinOperator.CUSTOM, name, inputs, out)
        operator.customOptions = list(options) or None
        return out

    def _operator(self, builtin: int, custom: str | None, inputs, out):
        inputs = [x if x is None or isinstance(x, Tensor) else self.constant(x) for x in inputs]
        if out is None or isinstance(out, tuple):
            out = self.like(inputs[0], out)
        operator = schema.OperatorT()
        operator.opcodeIndex = self._opcode(builtin, custom)
        operator.inputs = [-1 if x is None else x.index for x in inputs]
        operator.outputs = [y.index for y in (out if isinstance(out, list) else [out])]
        self.graph.operators.append(operator)
        return operator, out

    def _opcode(self, builtin: int, custom: str | None) -> int:
        known = [(code.builtinCode, code.customCode) for code in self.model.operatorCodes]
        if (builtin, custom) in known:
            return known.index((builtin, custom))
        code = schema.OperatorCodeT()
        code.builtinCode, code.deprecatedBuiltinCode, code.customCode = builtin, min(builtin, 127), custom
        self.model.operatorCodes.append(code)
        return len(known)

    def outputs(self, *tensors: Tensor):
        self.graph.outputs = [tensor.index for tensor in tensors]
        return self

    def build(self, *outputs: Tensor) -> bytes:
        """The file. If no outputs were named, they are all the results that no operator reads."""
        if outputs:
            self.outputs(*outputs)
        elif not self.graph.outputs:
            read = {index for operator in self.graph.operators for index in operator.inputs}
            self.graph.outputs = [i for operator in self.graph.operators for i in operator.outputs if i not in read]
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())

"""Seeded damage to models: to their bytes, to their text, and to single fields of a file that stays well formed."""

import math
import re
from random import Random

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

_TYPES = {
    getattr(schema.TensorType, name.upper()): np.dtype(name)
    for name in ("int8", "uint8", "int16", "int32", "int64", "float32", "float16", "bool")
}
_SIZES = (0, 1, 1, 2, 2, 3, 4, 5, 7, 16, -1, 2**31 - 1)
_INTEGERS = (*_SIZES, -2, -5, 100, 255, 2**15, 2**30, -(2**31))
_FLOATS = (0.0, -1.0, 1.0, 1e-45, 1e-20, 1e-7, 300.0, 1e7, 3e38, math.inf, math.nan)
_WORDS = ("0", "-1", "99999999999", "1e999", "nan", '""', "{", "}", "[", '"', "'", "\\", "/*", "#", ",", "INT4", "\0")
_MAX_REFILLED_ITEMS = 100_000


def damage_bytes(data: bytes, random: Random) -> bytes:
    damaged = bytearray(data)
    for _ in range(random.randint(1, 3)):
        at = random.randrange(8, len(data) - 3)
        if random.random() < 0.5:
            damaged[at] ^= 1 << random.randrange(8)
        else:
            damaged[at & ~3 : (at & ~3) + 4] = random.choice(_INTEGERS).to_bytes(4, "little", signed=True)
    return bytes(damaged[: random.randrange(len(data))] if random.random() < 0.05 else damaged)


def damage_text(text: bytes, random: Random) -> bytes:
    words = re.findall(r'"[^"]*"|[\w.-]+|\s+|.', text.decode())
    for _ in range(random.randint(1, 2)):
        at = random.choice([index for index, word in enumerate(words) if word.strip()])
        alike = [word for word in words if word[:1].isdigit() == words[at][0].isdigit()]
        words[at] = random.choice(("", random.choice(_WORDS), random.choice(alike), random.choice(alike)))
    return "".join(words).encode()


def damage_fields(data: bytes, random: Random) -> bytes:
    model = schema.ModelT.InitFromPackedBuf(bytearray(data))
    for _ in range(random.choice((1, 1, 1, 2, 3))):
        editor = _Editor(model, random)
        random.choice(editor.edits)()
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def _listed(values) -> list:
    return [] if values is None else np.asarray(values).tolist()


class _Editor:
    """Chooses an operator and a tensor. Each method is one kind of edit."""

    def __init__(self, model, random: Random):
        self.model, self.random, self.pick = model, random, random.choice
        self.graph = self.pick(model.subgraphs)
        self.operator = self.pick(self.graph.operators or [schema.OperatorT()])
        self.tensors = self.graph.tensors or [schema.TensorT()]
        self.index = random.randrange(len(self.tensors))
        self.tensor = self.tensors[self.index]
        common = (self.shape, self.shape, self.option, self.option, self.quantization, self.values, self.operands)
        self.edits = (*common, *common, self.dtype, self.dtype, self.all_dtypes, self.opcode, self.role, self.ports)

    def edited(self, values, choices) -> list:
        """The list with one item changed, removed or added, or with its items shuffled or gone."""
        values = _listed(values)
        at = self.random.randrange(len(values) or 1)
        changed = [*values[:at], self.pick(choices), *values[at + 1 :]]
        shorter, longer = values[:at] + values[at + 1 :], [*values[:at], self.pick(choices), *values[at:]]
        return self.pick((*[changed] * 5, shorter, longer, self.random.sample(values, len(values)), []))

    def stored(self, tensor):
        data, dtype = self.model.buffers[tensor.buffer].data, _TYPES.get(tensor.type, np.dtype("int8"))
        return np.frombuffer(b"" if data is None else bytes(data), dtype, count=len(_listed(data)) // dtype.itemsize)

    def store(self, tensor, values):
        """Fills a constant to its present shape and type, so that the reader does not stop at a short buffer."""
        count = math.prod(_listed(tensor.shape))
        if len(values) and 0 < count <= _MAX_REFILLED_ITEMS:
            with np.errstate(all="ignore"):
                values = np.resize(values, count).astype(_TYPES.get(tensor.type, "int8"))
            tensor.buffer = len(self.model.buffers)
            self.model.buffers.append(schema.BufferT(data=values.view(np.uint8)))

    def shape(self):
        values = self.stored(self.tensor)
        self.tensor.shape, self.tensor.shapeSignature = self.edited(self.tensor.shape, _SIZES), None
        self.store(self.tensor, values)

    def retype(self, tensors):
        code = self.pick([*_TYPES, *_TYPES, *_TYPES, *range(19)])
        for tensor in tensors:
            values, tensor.type = self.stored(tensor), code
            self.store(tensor, values)

    def dtype(self):
        self.retype([self.tensor])

    def all_dtypes(self):
        self.retype([tensor for tensor in self.tensors if tensor.type == self.tensor.type])

    def values(self):
        tensor = self.pick([tensor for tensor in self.tensors if len(self.stored(tensor))] or [self.tensor])
        values = self.stored(tensor)
        self.store(tensor, np.array(self.edited(values, _FLOATS if values.dtype.kind == "f" else _INTEGERS)))

    def quantization(self):
        table = self.tensor.quantization or schema.QuantizationParametersT()
        self.tensor.quantization = self.pick((table, table, table, table, None))
        kind = self.random.randrange(4)
        if kind == 0:
            table.zeroPoint = self.edited(table.zeroPoint, (*_INTEGERS, -128, 127))
        elif kind == 1:
            table.quantizedDimension = self.pick(range(-1, 4))
            sizes = _listed(self.tensor.shape)[table.quantizedDimension :] or [2]
            table.scale, table.zeroPoint = [0.02] * min(sizes[0], 64), [0] * min(sizes[0], 64)
        else:
            table.scale = self.edited(table.scale, _FLOATS)

    def option(self):
        table = self.operator.builtinOptions
        if table is None or not vars(table) or self.random.random() < 0.1:
            self.operator.builtinOptions, self.operator.builtinOptionsType = None, 0
            return
        name, value = self.pick(list(vars(table).items()))
        if isinstance(value, bool):
            value = not value
        elif isinstance(value, int):
            is_enum = re.search("(?i)padding|activation|type|mode|format|combiner", name)
            value = self.random.randrange(7) if is_enum else self.pick(_INTEGERS)
        elif isinstance(value, float):
            value = self.pick(_FLOATS)
        elif isinstance(value, list | np.ndarray):
            value = self.edited(value, _SIZES)
        setattr(table, name, value)

    def edit_indices(self, table, name):
        setattr(table, name, self.edited(getattr(table, name), range(-1, len(self.tensors))))

    def operands(self):
        self.edit_indices(self.operator, self.pick(("inputs", "inputs", "inputs", "outputs", "intermediates")))

    def ports(self):
        self.edit_indices(self.graph, self.pick(("inputs", "outputs", "outputs")))

    def opcode(self):
        code = self.pick(self.model.operatorCodes or [schema.OperatorCodeT()])
        code.builtinCode = self.random.randrange(160)
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)

    def role(self):
        """Makes the tensor an input, a constant or state, whatever it was."""
        role = self.pick(("input", "constant", "state"))
        self.tensor.buffer, self.tensor.isVariable = 0, role == "state"
        others = [index for index in _listed(self.graph.inputs) if index != self.index]
        self.graph.inputs = others + [self.index] * (role == "input")
        if role == "constant":
            self.store(self.tensor, np.arange(3))

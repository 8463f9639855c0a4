"""The C side of custom operators: what the header asks of the user, and the functions that the runtime calls.

The runtime knows only the plain form. Each use of a described operator gets a function of that form, which holds the
description as constants and calls the user's.
"""

from collections.abc import Iterator, Sequence

from planner.ir.graph import DType, Node, Tensor
from planner.ir.program import Executable
from planner.ir.task import External
from planner.kernels.control.custom import scratch_offset
from planner.ops.control.custom import custom_code, is_described, own_inputs
from planner.ops.families import CIRCULAR_BUFFER
from targets.c_text import comment, distinct_identifiers, real
from targets.declarations import constants
from targets.image import Image
from targets.operators import built_in_operators

_PLAIN = "const void *const *inputs, void *const *outputs, const uint8_t *options, size_t option_bytes"
_TYPES = list(dict.fromkeys(dtype.numpy.name for dtype in DType))

_DESCRIPTION = """\
typedef enum {{ {types} }} {name}_type;

/* real = scale * (stored - zero point). An absent input has no shape and no bytes. */
typedef struct {{
  {name}_type type;
  int32_t rank;
  const int32_t *shape;
  size_t size_bytes;
  int32_t scale_count; /* 0 if it is not quantised, 1, or one for each index of `scale_axis` */
  int32_t scale_axis;
  const float *scales;
  const int32_t *zero_points;
}} {name}_operand;

/* One call of an operator of yours. Scratch and state are aligned to 8 bytes, and NULL if none was declared. */
typedef struct {{
  const void *const *inputs;
  void *const *outputs;
  const {name}_operand *input_operands, *output_operands;
  size_t input_count, output_count;
  const uint8_t *options;
  size_t option_bytes;
  void *scratch; /* it holds anything at first, and is lost after the call */
  size_t scratch_bytes;
  void *state; /* of this use of the operator; a reset makes it zeros */
  size_t state_bytes;
  void *context;
}} {name}_operation;
"""


class Customs:
    """Of all the models in the plan of that name."""

    def __init__(self, name: str, executables: Sequence[Executable], images: Sequence[Image]) -> None:
        self._name = name
        self._uses = {external.name: external.node for image in images for external in image.externals}
        self._built_in = sorted({op for executable in executables for op in built_in_operators(executable)})
        ops = [*sorted(self._uses), *self._built_in]
        self._functions = {op: f"{name}_custom_{word}" for op, word in zip(ops, distinct_identifiers(ops), strict=True)}

    def declarations(self) -> Iterator[str]:
        name = self._name
        if any(map(is_described, self._uses.values())):
            yield _DESCRIPTION.format(name=name, types=", ".join(map(self._type, _TYPES)))
        for op, node in sorted(self._uses.items()):
            yield comment(f"Yours to define: the custom operator {op}. It returns 0 on success.")
            yield f"int {self._functions[op]}({f'const {name}_operation *call' if is_described(node) else _PLAIN});"
            yield ""
        if CIRCULAR_BUFFER in self._built_in:
            yield "/* What an inference returns when a CIRCULAR_BUFFER waits for more input. It gives no outputs. */"
            yield f"#define {name.upper()}_NOT_READY {constants()['AP_NOT_READY']}"
            yield ""
        if self._built_in:
            yield "/* These are built in. A function of yours would never be called, so its name is taken. */"
            for op in self._built_in:
                yield f"extern const char {self._functions[op]}; /* delete it, or give --custom-op {op},plain */"
            yield ""

    def taken_names(self) -> Iterator[str]:
        """So that a function which does not include the header fails to link."""
        for op in self._built_in:
            yield f"const char {self._functions[op]} = 0; /* the operator is built in: see the header */"
        yield from [""] * bool(self._built_in)

    def table(self, externals: Sequence[External]) -> list[str]:
        return [
            f"use{n}" if is_described(each.node) else self._functions[each.name] for n, each in enumerate(externals)
        ]

    def adapters(self, externals: Sequence[External]) -> Iterator[str]:
        for function, external in zip(self.table(externals), externals, strict=True):
            if is_described(external.node):
                yield from self._adapter(function, external.node)

    def _type(self, dtype: str) -> str:
        return f"{self._name}_TYPE_{dtype}".upper()

    def _adapter(self, function: str, node: Node) -> Iterator[str]:
        count, scratch_bytes = len(own_inputs(node)), node.options["scratch_bytes"]
        arrays: list[str] = []
        operands = [self._operand(tensor, arrays) for tensor in (*own_inputs(node), *node.outputs)]
        scratch = f"(void *)((uintptr_t)inputs + {scratch_offset(node)})" if scratch_bytes else "NULL"
        yield comment(str(node))
        yield f"static int {function}({_PLAIN}) {{"
        yield from arrays
        yield f"  static const {self._name}_operand operands[] = {{"
        yield from (f"    {operand}," for operand in operands or [self._operand(None, arrays)])
        yield "  };"
        yield f"  const {self._name}_operation call = {{"
        yield f"    inputs, outputs, operands, operands + {count}, {count}, {len(node.outputs)}, options, option_bytes,"
        yield f"    {scratch}, {scratch_bytes},"
        yield f"    (void *)(uintptr_t)inputs[{count}], {node.options['state_bytes']},"
        yield f"    *(void *const *)inputs[{count + 1}]}};"
        yield f"  return {self._functions[custom_code(node)]}(&call);"
        yield "}"
        yield ""

    def _operand(self, tensor: Tensor | None, arrays: list[str]) -> str:
        """Its initialiser. The arrays that it points to are added to the list."""

        def array(kind: str, values: Sequence[object]) -> str:
            if not values:
                return "NULL"
            arrays.append(f"  static const {kind} values{len(arrays)}[] = {{{', '.join(map(str, values))}}};")
            return f"values{len(arrays) - 1}"

        if tensor is None:
            return f"{{{self._type(_TYPES[0])}, 0, NULL, 0, 0, 0, NULL, NULL}}"
        grid = tensor.quantization
        scales, zero_points, axis = (grid.scales, grid.zero_points, grid.axis) if grid else ((), (), 0)
        fields = [self._type(tensor.dtype.numpy.name), len(tensor.shape), array("int32_t", tensor.shape)]
        fields += [tensor.size_bytes, len(scales), axis, array("float", list(map(real, scales)))]
        return f"{{{', '.join(map(str, fields))}, {array('int32_t', zero_points)}}}"

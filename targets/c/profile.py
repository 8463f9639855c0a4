"""What firmware needs to charge each step to its layer. None of it is compiled unless a macro asks for it."""

from collections.abc import Iterator, Sequence

from planner.ir.program import Program
from planner.kernels.timing import Layer, steps_by_layer
from targets.c_text import comment

MAX_CYCLES = (1 << 32) - 1
NAME_CHARACTERS = 60
"""A longer name keeps its end, where generated names differ."""
_IDLE = (Layer(None, "NONE", "", 0, (0,)),)
"""For a model that does nothing, since C has no empty arrays."""


def layer_type(name: str) -> Iterator[str]:
    upper = name.upper()
    yield f"/* For a profile, compile with {upper}_PROFILE, or with {upper}_PROFILE_NAMES for names too. */"
    yield "typedef struct {"
    yield "  int32_t number;  /* of the operator in the model's file; -1 if the planner added it */"
    yield "  uint32_t cycles; /* the estimate */"
    yield "  const char *kind, *name; /* of the operator and of its output; NULL without names */"
    yield f"}} {name}_layer_info;"
    yield ""


def profile_declarations(name: str, prefix: str, program: Program) -> Iterator[str]:
    yield f"#define {prefix.upper()}_LAYER_COUNT {len(steps_by_layer(program) or _IDLE)}"
    yield f"extern const {name}_layer_info {prefix}_layers[{prefix.upper()}_LAYER_COUNT];"
    yield ""
    yield "/* The index there of the layer that the last step worked for. */"
    yield f"size_t {prefix}_last_layer(const {name}_cursor *cursor);"
    yield ""


def profile_definitions(name: str, prefix: str, address: str, layers: Sequence[Layer]) -> Iterator[str]:
    """`address` is that of the model's image."""
    layers = layers or _IDLE
    by_step = sorted((step, number) for number, layer in enumerate(layers) for step in layer.steps)
    upper = name.upper()
    yield f"#if defined({upper}_PROFILE) || defined({upper}_PROFILE_NAMES)"
    yield from (f"#if defined({upper}_PROFILE_NAMES)", "#define NAMED(kind, name) kind, name")
    yield from ("#else", "#define NAMED(kind, name) NULL, NULL", "#endif", "")
    yield f"const {name}_layer_info {prefix}_layers[] = {{"
    for layer in layers:
        number = -1 if layer.operator is None else layer.operator
        names = f"{_string(layer.op)}, {_string(layer.name[-NAME_CHARACTERS:])}"
        yield f"  {{{number}, {min(layer.cycles, MAX_CYCLES)}u, NAMED({names})}},"
    yield "};"
    yield ""
    yield f"size_t {prefix}_last_layer(const {name}_cursor *cursor) {{"
    yield f"  static const uint16_t layers[] = {{{', '.join(str(number) for _, number in by_step)}}};"
    yield f"  return layers[{name}_rt_last_step({address}, cursor->words)];"
    yield from ("}", "#endif")


def _string(text: str) -> str:
    """Printable ASCII, which stays text in C and on a terminal."""
    return '"' + comment(text).removeprefix("/* ").removesuffix(" */").replace('"', "_") + '"'

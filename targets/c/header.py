"""The header that firmware includes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from planner.ir.program import Executable, Port
from targets.c.customs import Customs
from targets.c.profile import layer_type, profile_declarations
from targets.c_text import BANNER, c_type, comment, distinct_identifiers, real
from targets.declarations import constants
from targets.operators import context_port


class Parameter(NamedTuple):
    declaration: str
    name: str


def memory_parameter(executable: Executable) -> Parameter:
    """The first of every entry point."""
    if executable.arenas:
        return Parameter("uint8_t *const arenas[]", "arenas")
    return Parameter("uint8_t *arena", "arena")


def invoke_declaration(prefix: str, executable: Executable) -> str:
    return _declaration(f"{prefix}_invoke", executable)


def step_declaration(name: str, prefix: str, executable: Executable) -> str:
    return _declaration(f"{prefix}_invoke_step", executable, f"{name}_cursor *cursor")


def _declaration(function: str, executable: Executable, *own: str) -> str:
    parameters = [memory_parameter(executable).declaration, *own]
    if executable.program.feeds_rows:
        function += "_rows"
        parameters += ["int (*read_row)(void *context, size_t row, void *destination)", "void *context"]
    return f"int {function}({', '.join(parameters)})"


def header_text(name: str, models: Mapping[str, Executable], customs: Customs, stack_bytes: int) -> str:
    """`models` are by prefix."""
    upper, first = name.upper(), next(iter(models.values()))
    lines = [
        f"#ifndef {upper}_MODEL_H",
        f"#define {upper}_MODEL_H",
        "",
        "#include <stddef.h>",
        "#include <stdint.h>",
        "",
    ]
    lines += ["#ifdef __cplusplus", 'extern "C" {', "#endif", ""]
    lines += [
        *_sizes(upper, list(models.values())),
        f"#define {upper}_ARENA_ALIGNMENT {first.alignment}",
        "",
        "/* The most stack that an inference takes with GCC at -O2, apart from functions of yours. */",
        f"#define {upper}_STACK_SIZE {stack_bytes}",
        "",
        *_cursor(name),
        *layer_type(name),
    ]
    for prefix, executable in models.items():
        lines += [*_model(name, prefix, executable), *profile_declarations(name, prefix, executable.program)]
    if len(models) > 1:
        lines += [
            "/* The models run one at a time. Each keeps its state, but overwrites the others' inputs and outputs. */"
        ]
        memory = memory_parameter(first)
        lines += [f"static inline void {name}_init({memory.declaration}) {{"]
        lines += [*(f"  {prefix}_init({memory.name});" for prefix in models), "}", ""]
    lines += customs.declarations()
    return BANNER + "\n".join([*lines, "#ifdef __cplusplus", "}", "#endif", "", "#endif", ""])


def _sizes(upper: str, executables: Sequence[Executable]) -> Iterator[str]:
    arenas = executables[0].arenas
    if not arenas:
        yield "/* The arena is all the RAM there is: inputs, outputs, activations, scratch and state. */"
        yield f"#define {upper}_ARENA_SIZE {executables[0].arena_bytes}"
        return
    yield "/* The arenas are all the RAM there is. Every entry point takes their addresses in this order. */"
    yield f"#define {upper}_ARENA_COUNT {len(arenas)}"
    stateful = {arenas.locate(port.offset)[0] for executable in executables for port in executable.state}
    for number, arena in enumerate(arenas.each):
        use = "holds state, so it must stay as it is" if number in stateful else "may be another buffer on each call"
        yield f"#define {upper}_ARENA_{arena.name.upper()}_SIZE {arena.size_bytes} /* {use} */"


def _cursor(name: str) -> Iterator[str]:
    words = constants()
    yield "/* How far an inference that is taken in steps has come. One of zeros stands before an inference. */"
    yield f"typedef struct {{ uint32_t words[{words['AP_CURSOR_WORDS']}]; }} {name}_cursor;"
    yield f"#define {name.upper()}_CURSOR_START {{{{0}}}}"
    is_running = f"cursor->words[{words['AP_CURSOR_STRETCH']}] != 0"
    yield f"static inline int {name}_is_running(const {name}_cursor *cursor) {{ return {is_running}; }}"
    yield ""


def _model(name: str, prefix: str, executable: Executable) -> Iterator[str]:
    program = executable.program
    for side, ports, names in (
        ("input", program.inputs, executable.port_names.inputs),
        ("output", program.outputs, executable.port_names.outputs),
    ):
        yield f"#define {prefix.upper()}_{side.upper()}_COUNT {len(ports)}"
        yield ""
        # Each port goes by its number, and again by its name in the signature.
        labels = [*((number, str(number)) for number in range(len(ports))), *names.items()]
        symbols = distinct_identifiers(f"{side}_{label}" for _, label in labels)
        for (number, _), symbol in zip(labels, symbols, strict=True):
            fed = program.feeds_rows and (side, number) == ("input", 0)
            yield from _port(f"{prefix}_{symbol}", ports[number], executable, fed)
    yield "/* Sets or resets the state. The arena may hold anything before. */"
    yield f"void {prefix}_init({memory_parameter(executable).declaration});"
    yield ""
    if context := context_port(executable):
        arena, offset = executable.arenas.locate(context.offset)
        start = f"arenas[{arena}]" if executable.arenas else "arena"
        yield "/* The context that your declared operators are given. A reset makes it NULL, so call this after. */"
        yield f"static inline void {prefix}_set_context({memory_parameter(executable).declaration}, void *context) {{"
        yield f"  *(void **)(void *)({start} + {offset}) = context;"
        yield "}"
        yield ""
    yield f"/* Returns 0 on success. It {'keeps' if program.keeps_inputs else 'overwrites'} the inputs. */"
    if program.histories:
        yield "/* Input 0 holds the new rows of a sliding window. After a reset, the window means 0. */"
    if program.feeds_rows:
        yield "/* `read_row` fills each row of input 0 once, in order. Any result but 0 ends the inference with it. */"
    yield f"{invoke_declaration(prefix, executable)};"
    yield ""
    yield "/* One step of the same. The inference is complete once it returns 0 and the cursor is not running. */"
    if program.feeds_rows:
        yield "/* If `read_row` returns anything but 0, so does this, and the next step asks for that row again. */"
    yield f"{step_declaration(name, prefix, executable)};"
    yield ""


def _port(symbol: str, port: Port, executable: Executable, fed: bool) -> Iterator[str]:
    tensor, macro = port.tensor, f"#define {symbol.upper()}"
    arena, offset = executable.arenas.locate(port.offset)
    yield comment(f"{tensor.dtype}: {tensor.name}")
    if fed:
        yield f"{macro}_ROWS {tensor.shape[1]}"
        yield f"{macro}_ROW_SIZE {tensor.size_bytes // tensor.shape[1]}"
    else:
        yield from [f"{macro}_ARENA {arena}"] * bool(executable.arenas)
        yield f"{macro}_OFFSET {offset}"
    yield f"{macro}_SIZE {tensor.size_bytes}"
    yield f"{macro}_ELEMENTS {tensor.count}"
    yield f"{macro}_RANK {len(tensor.shape)}"
    yield f"{macro}_SHAPE {{{', '.join(map(str, tensor.shape or (1,)))}}}"
    if tensor.axes:
        yield "/* Its channels come last. These are the model's numbers for the axes of that shape. */"
        yield f"{macro}_AXES {{{', '.join(map(str, tensor.axes))}}}"
    yield f"{macro}_SCALE {real(tensor.scale if tensor.quantization else 0.0)}"
    yield f"{macro}_ZERO_POINT ({tensor.zero_point})"
    if not fed:
        kind = c_type(tensor.dtype.numpy)
        start = f"arenas[{symbol.upper()}_ARENA]" if executable.arenas else "arena"
        address = f"({kind} *)(void *)({start} + {symbol.upper()}_OFFSET)"
        yield f"static inline {kind} *{symbol}({memory_parameter(executable).declaration}) {{ return {address}; }}"
    yield ""

"""The planned model as a C array, with a header that has the arena's size and the operators to register."""

from collections.abc import Iterator, Sequence

import numpy as np

from planner.ir.graph import Node
from planner.ops.control.decode import DECODE
from planner.ops.families import DETECTION
from planner.tflm.arena import ALIGNMENT, Interpreter
from targets.c_text import BANNER, comment, identifier, values_text

_IRREGULAR_METHODS = {
    "BATCH_MATMUL": "BatchMatMul",
    "CUMSUM": "CumSum",
    "PADV2": "PadV2",
    "UNIDIRECTIONAL_SEQUENCE_LSTM": "UnidirectionalSequenceLSTM",
}
_SIGNAL_OPERATORS = """Delay Energy FftAutoScale FilterBank FilterBankLog FilterBankSpectralSubtraction
    FilterBankSquareRoot Framer Irfft OverlapAdd PCAN Rfft Stacker Window"""
_SHIPPED_CUSTOM_METHODS = {f"Signal{method}": method for method in _SIGNAL_OPERATORS.split()} | {
    DETECTION: "DetectionPostprocess",
    DECODE: "Decode",
    "CIRCULAR_BUFFER": "CircularBuffer",
}


def render_files(
    name: str, file: bytes, interpreter: Interpreter, arena_bytes: int, remarks: Sequence[str]
) -> dict[str, bytes]:
    """`remarks` say what the arena's size holds for."""
    array = [
        f'#include "{name}.h"',
        "",
        "#ifdef __GNUC__",
        f"__attribute__((aligned({ALIGNMENT})))",
        "#else",
        f"_Alignas({ALIGNMENT})",
        "#endif",
        f"const unsigned char {name}_model[{name.upper()}_MODEL_SIZE] = {{",
        f"{values_text(np.frombuffer(file, np.uint8))}}};",
    ]
    header = _header(name, len(file), interpreter, arena_bytes, remarks)
    texts = {f"{name}.h": header, f"{name}.c": array}
    return {f"{name}.tflite": file} | {
        path: (BANNER + "\n".join([*lines, ""])).encode() for path, lines in texts.items()
    }


def _header(
    name: str, file_bytes: int, interpreter: Interpreter, arena_bytes: int, remarks: Sequence[str]
) -> list[str]:
    upper = name.upper()
    kinds = sorted({_kind(node) for node in interpreter.needs})
    own = [kind for op, kind in kinds if op == "CUSTOM" and kind not in _SHIPPED_CUSTOM_METHODS]
    parameters = "".join(f", Registration *{_parameter(kind, own)}" for kind in own)
    return [
        f"#ifndef {upper}_MODEL_H",
        f"#define {upper}_MODEL_H",
        "",
        *map(comment, remarks),
        f"#define {upper}_ARENA_SIZE {arena_bytes}",
        f"#define {upper}_ARENA_ALIGNMENT {ALIGNMENT}",
        f"#define {upper}_MODEL_SIZE {file_bytes}",
        f"#define {upper}_OP_COUNT {len(kinds)}",
        "/* If not 0, create that many MicroResourceVariables with the interpreter's allocator. */",
        f"#define {upper}_RESOURCE_VARIABLES {len(set(interpreter.resources.values()))}",
        "",
        "#ifdef __cplusplus",
        f'extern "C" const unsigned char {name}_model[{upper}_MODEL_SIZE];',
        "",
        f"/* Fills a tflite::MicroMutableOpResolver<{upper}_OP_COUNT>. It returns true on success. */",
        f"template <typename Resolver{', typename Registration' * bool(own)}>",
        f"bool {name}_register_ops(Resolver &resolver{parameters}) {{",
        *(f"  if (resolver.{call} != 0) return false;" for call in _registrations(kinds, own)),
        *["  (void)resolver;"] * (not kinds),
        "  return true;",
        "}",
        "#else",
        f"extern const unsigned char {name}_model[{upper}_MODEL_SIZE];",
        "#endif",
        "",
        "#endif",
    ]


def _kind(node: Node) -> tuple[str, str]:
    return node.op, node.options.get("custom_code", "")


def _parameter(kind: str, own: list[str]) -> str:
    return f"op{own.index(kind)}_{identifier(kind)}"


def _registrations(kinds: Sequence[tuple[str, str]], own: list[str]) -> Iterator[str]:
    for op, kind in kinds:
        if op != "CUSTOM":
            yield f"Add{_IRREGULAR_METHODS.get(op, op.title().replace('_', ''))}()"
        elif kind in _SHIPPED_CUSTOM_METHODS:
            yield f"Add{_SHIPPED_CUSTOM_METHODS[kind]}()"
        else:
            text = "".join(chr(b) if bytes([b]).isalnum() or b in b"_-" else f"\\{b:03o}" for b in kind.encode())
            yield f'AddCustom("{text}", {_parameter(kind, own)})'

"""Take a model's bytes out of C or C++ source, such as `xxd -i` output or a generated model_data.cc.

A model is any brace list of byte literals, or run of string literals, that carries the .tflite identifier. Its declared
type and name do not matter. No preprocessor is run, so source that holds two different models is refused.
"""

import codecs
import re
from collections.abc import Callable, Iterator
from functools import lru_cache

from planner.frontends import formats
from planner.ir.errors import InputError

SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".inc", ".ino")

# An unclosed string or comment matches as far as it goes, so that no part of the text is scanned twice.
_CHARACTER = rb"'(?:[^'\\\n]|\\[^\n][0-9a-fA-F]{0,2})'"
_STRING = rb'"(?:[^"\\\n]++|\\.)*+"?'
_COMMENT_OR_LITERAL = re.compile(rb"//[^\r\n]*+|/\*.*?(?:\*/|\Z)|(" + _STRING + b"|" + _CHARACTER + b")", re.DOTALL)
_SPACED_STRING = re.compile(_STRING + rb"\s*+", re.DOTALL)
_INITIALISER = re.compile(
    rb"""(?P<strings>(?:%b)++)|\{(?P<items>(?:[^{};"']++|%b|')*+)(?P<close>\}?)"""
    % (_SPACED_STRING.pattern, _CHARACTER),
    re.DOTALL,
)
_ESCAPE = re.compile(rb"\\(x[0-9a-fA-F]+|[0-7]{1,3}|.)")
_ITEM = re.compile(rb"(?:" + _CHARACTER + rb"|[^,])*+,?")
_INTEGER = re.compile(rb"(?:\([\w\s:]+\)\s*)?(-?(?:0[xX][0-9a-fA-F]{1,8}|0[bB][01]{1,8}|[0-9]{1,4}))[uUlL]*")
_NAMED_ESCAPES = {b"a": b"\a", b"b": b"\b", b"f": b"\f", b"n": b"\n", b"r": b"\r", b"t": b"\t", b"v": b"\v"}
_HEADER_BYTES = 8


def extract(source: bytes) -> bytes:
    spliced = source.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").replace(b"\\\n", b"")
    code = _substitute(_COMMENT_OR_LITERAL, lambda match: match[1] or b" ", spliced)
    if re.match(rb"\s*+0[xX]", code):  # `xxd -i < model.tflite` writes the items alone, to be included.
        code = b"{" + code + b"}"
    models = list(dict.fromkeys(_models(code)))
    if not models:
        raise InputError(
            "this C source holds no array of a .tflite model's bytes, or one whose first 8 items are damaged; "
            "if it only declares one, plan the file that defines it"
        )
    if len(models) > 1:
        sizes = ", ".join(str(len(model)) for model in models[:8])
        raise InputError(f"this C source holds {len(models)} models, of {sizes} bytes; give each a file of its own")
    return models[0]


def _models(code: bytes) -> Iterator[bytes]:
    for match in _INITIALISER.finditer(code):
        if match["strings"]:
            data = _substitute(_SPACED_STRING, lambda string: _unescape(string[0].rstrip()), match["strings"])
            if formats.is_flatbuffer(data):
                yield data
        elif listed := _listed_bytes(match["items"]):
            if not match["close"]:
                raise InputError(f"the array is truncated after {len(listed)} bytes, with no '}}'; generate it again")
            yield listed


def _listed_bytes(items: bytes) -> bytes | None:
    """The bytes of a brace list, or None if it does not start as a model does."""
    data = bytearray()
    for match in _ITEM.finditer(items):
        literal = match[0].strip()
        if not literal:
            break
        value = _byte(literal.removesuffix(b",").strip())
        if value is None and len(data) < _HEADER_BYTES:
            return None
        if value is None:
            shown = literal[:40].decode(errors="replace")
            raise InputError(f"item {len(data)} of the array is {shown!r}, which is not a byte; generate it again")
        data.append(value)
        if len(data) == _HEADER_BYTES and not formats.is_flatbuffer(bytes(data)):
            return None
    return bytes(data) if len(data) >= _HEADER_BYTES else None


@lru_cache(maxsize=1024)
def _byte(literal: bytes) -> int | None:
    if re.fullmatch(_CHARACTER, literal):
        character = _unescape(literal)
        return character[0] if len(character) == 1 else None
    integer = _INTEGER.fullmatch(literal)
    if integer is None:
        return None
    is_octal = re.fullmatch(rb"-?0[0-9]+", integer[1])
    try:
        value = int(integer[1], 8 if is_octal else 0)
    except ValueError:
        return None
    return value & 0xFF if -128 <= value <= 255 else None


def _unescape(literal: bytes) -> bytes:
    return _substitute(_ESCAPE, _escaped, literal[1:-1])


def _escaped(match: re.Match[bytes]) -> bytes:
    code = match[1]
    if len(code) > 1 and code.startswith(b"x"):
        return bytes([int(code[1:], 16) & 0xFF])
    if code[0] in b"01234567":
        return bytes([int(code, 8) & 0xFF])
    return _NAMED_ESCAPES.get(code, code)


def _substitute(pattern: re.Pattern[bytes], replace: Callable[[re.Match[bytes]], bytes], text: bytes) -> bytes:
    """`pattern.sub`, without the hundred or so bytes that it keeps for each match."""
    result, done = bytearray(), 0
    for match in pattern.finditer(text):
        result += text[done : match.start()] + replace(match)
        done = match.end()
    return bytes(result + text[done:])

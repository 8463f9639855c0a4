"""The Python target: each model's arena image, a loader, and the C runtime as a library or a MicroPython module."""

import re
import struct
import zlib
from collections.abc import Mapping, Sequence

from planner.ir.errors import InputError
from planner.ir.program import Executable
from planner.machine.processor import Feature, Processor
from targets.c_text import NOTICE, model_identifiers
from targets.host import shared_library
from targets.image import Image
from targets.python.arena_image import arena_image
from targets.python.sources import c_sources, shipped_text
from targets.python.user_module import build_files

_BANNER = f"# {NOTICE}\n"
_TAKEN = """bluetooth btree cryptolib deflate ffi framebuf machine manifest micropython network numpy tls uctypes ulab
    vfs websocket"""
"""Beyond CPython's own modules: those that MicroPython would import in the loader's place, and those it would hide."""


def render_python(
    executables: Sequence[Executable], images: Sequence[Image], cpu: Processor, name: str
) -> dict[str, bytes]:
    if name.lower() in _TAKEN.split():
        raise InputError(f"{name!r} is already the name of a module; choose another with --name")
    models = tuple(model_identifiers(executable.name for executable in executables))
    packed = [arena_image(executable, image) for executable, image in zip(executables, images, strict=True)]
    arenas = executables[0].arenas
    sources = c_sources(packed, cpu, name, arenas)
    constants: dict[str, object] = {
        "ARENA_SIZE": executables[0].arena_bytes,
        "ARENA_ALIGNMENT": executables[0].alignment,
        "ARENAS": tuple((arena.name, arena.size_bytes) for arena in arenas.each),
        "_OFFSET_BITS": arenas.offset_bits if arenas else 0,
        "MODELS": models,
        "_CHECKSUMS": tuple(image.checksum for image in packed),
    }
    if not cpu.has(Feature.HOSTED):
        texts = build_files(sources, name)
        texts[f"{name}.py"] = _loader("board.py", constants | {"_MODULE": f"{name}_rt_module"})
        return {file: (_BANNER + text).encode() for file, text in texts.items()} | sources
    image_files = tuple(f"{name}_{model}.image" for model in models) if len(models) > 1 else (f"{name}.image",)
    library_file, library = f"{name}_rt_library.so", shared_library(sources, ["-fvisibility=hidden"])
    loader = _loader("host.py", constants | {"_LIBRARY_FILE": library_file, "_IMAGE_FILES": image_files})
    return {
        f"{name}.py": (_BANNER + loader).encode(),
        **{file: image.file for file, image in zip(image_files, packed, strict=True)},
        library_file: library + struct.pack("<I", zlib.crc32(library)),
    }


def _loader(runtime: str, constants: Mapping[str, object]) -> str:
    """One file: the loader with its runtime in place of the import, and each constant set."""
    text = shipped_text("loader.py").replace("from targets.python.shipped.host import Runtime\n", shipped_text(runtime))
    text = re.sub(r"  # type: .*", "", text)
    return re.sub(rf"(?m)^({'|'.join(constants)})\b.*", lambda line: f"{line[1]} = {constants[line[1]]!r}", text)

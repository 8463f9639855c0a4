"""Read a model from whatever form its owner has it in.

A C array or a recipe becomes .tflite bytes first, so one reader validates all three.
"""

import os
import re
from pathlib import Path, PurePath

from planner.frontends import formats
from planner.frontends.tflite import c_array
from planner.ir import limits
from planner.ir.errors import InputError
from planner.ir.graph import Model

__all__ = ["load", "load_bytes", "read_file"]


def load(path: str | os.PathLike[str]) -> Model:
    return load_bytes(read_file(path), os.fspath(path), Path(path).parent)


def read_file(path: str | os.PathLike[str]) -> bytes:
    """A file's bytes, or an InputError with the next step. It never reads far past the size limit."""
    shown = repr(os.fspath(path))
    if Path(path).is_dir():
        raise InputError(f"{shown} is a folder; name the model file in it, or convert a SavedModel to .tflite first")
    try:
        with Path(path).open("rb") as file:
            data = file.read(limits.MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {shown}: {error.strerror}; check the path and its permissions") from error
    _check_size(data, shown)
    return data


def load_bytes(data: bytes, name: str = "model", folder: Path | None = None) -> Model:
    """`name` is the file's name, with or without its folder and suffix. Errors start with it.

    `folder` is where an ONNX model's external weights may lie.
    """
    _check_size(data, repr(name))
    try:
        return _read(bytes(data), name, folder)
    except InputError as error:
        raise type(error)(f"{name!r}: {error}") from error


def _check_size(data: bytes, shown: str) -> None:
    if len(data) > limits.MAX_FILE_BYTES:
        raise InputError(f"{shown} is larger than the limit of {limits.MAX_FILE_BYTES:,} bytes; plan a smaller model")


def _read(data: bytes, name: str, folder: Path | None) -> Model:
    if formats.is_flatbuffer(data):
        return _model(data, name)
    if message := formats.wrong_format(data, name):
        raise InputError(message)
    suffix = PurePath(name).suffix.lower()
    if suffix == ".onnx" or formats.looks_like_onnx(data):
        from planner.frontends.onnx import read_model

        return read_model(data, PurePath(name).stem, folder)
    if suffix == ".recipe" or (suffix not in c_array.SUFFIXES and formats.looks_like_recipe(data)):
        return _cooked(data, name)
    if suffix in c_array.SUFFIXES or formats.looks_like_c(data):
        return _model(c_array.extract(data), name)
    raise InputError(
        "this is not a .tflite model (bytes 4 to 7 are not 'TFL3'), a C array of one, a recipe or an ONNX model; "
        "convert the model to .tflite or .onnx first"
    )


def _model(flatbuffer: bytes, name: str) -> Model:
    from planner.frontends.tflite.flatbuffer import read_model

    return read_model(flatbuffer, PurePath(name).stem)


def _cooked(recipe: bytes, name: str) -> Model:
    from planner.frontends.recipe import cook

    try:
        return _model(cook(recipe), name)
    except InputError as error:  # No converter made this model, so there is none to run again.
        raise type(error)(re.sub(r"; [^;]* the model again[^;]*\Z", "; correct the recipe", str(error))) from error

"""From what a caller names to the models that are planned, with their signatures chosen and their shapes fixed."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from planner.frontends import load, load_bytes
from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import Model, Shape
from planner.options import Target
from planner.pipeline.custom_ops import CustomOps, with_declarations
from planner.pipeline.settled import settled
from planner.pipeline.signatures import chosen_signatures, input_names, sharing_variables

if TYPE_CHECKING:
    from planner.pipeline.check.samples import Samples

Source = str | os.PathLike[str] | bytes | bytearray | Model


def models_of(
    sources: Sequence[Source],
    target: Target,
    signatures: Sequence[str],
    custom_ops: CustomOps,
    shapes: Sequence[tuple[str | None, Shape]],
    samples: "Sequence[Samples]",
) -> list[Model]:
    """They have the ports that their files have."""
    if target == "tflite" and len(sources) > 1:
        raise InputError("--target tflite plans one model at a time; models share an arena with --target c")
    models = [_loaded(each) for each in sources]
    if signatures:
        models = chosen_signatures(models, signatures, target)
    models = with_declarations(models, custom_ops, target)
    models = _resized([_understood(model, target) for model in models], shapes, target, samples)
    return sharing_variables(models) if signatures and len(models) > 1 else models


def _loaded(source: Source) -> Model:
    if isinstance(source, Model):
        return source
    return load_bytes(bytes(source)) if isinstance(source, bytes | bytearray) else load(source)


def _understood(model: Model, target: Target) -> Model:
    """A planned .tflite file passes the unknowns on to TFLite Micro as they are. Our own kernels would ignore them."""
    if model.unknowns and target != "tflite":
        raise UnsupportedError(f"{model.name!r}: {model.unknowns[0]}")
    kept = (f"Left to TFLite Micro: {unknown}." for unknown in model.unknowns)
    return replace(model, notes=(*model.notes, *kept))


def _resized(
    models: list[Model], shapes: Sequence[tuple[str | None, Shape]], target: Target, samples: "Sequence[Samples]"
) -> list[Model]:
    """Among several models, a shape goes to those that have an input of its name."""
    names = [input_names(model) for model in models]
    known = {name for own in names for name in own}
    if len(models) > 1 and any(name not in known for name, _ in shapes):
        inputs = ", ".join(map(repr, sorted(known)))
        raise InputError(f"with several models, --input-shape needs NAME= with one of their inputs: {inputs}")
    resized = []
    for model, own in zip(models, names, strict=True):
        asked = [(name and own.get(name, name), shape) for name, shape in shapes if len(models) == 1 or name in own]
        resized.append(settled(model, asked, target, samples))
    return resized

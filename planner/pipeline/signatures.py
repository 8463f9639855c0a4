"""Applies `--signature`. Each one becomes a model of its own, and those of one file share its variables."""

from collections.abc import Sequence
from dataclasses import replace

from passes.graph.variables import share_variables
from planner.frontends.open_model import OpenModel
from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import Model
from planner.options import Target


def chosen_signatures(models: Sequence[Model], names: Sequence[str], target: Target) -> list[Model]:
    """Several are named after their signatures, and one after its file."""
    from planner.frontends.tflite.flatbuffer import read_model

    model = models[0]
    if len(models) > 1 or model.flatbuffer is None or isinstance(model, OpenModel):
        raise InputError("--signature takes one .tflite model")
    if repeated := [name for at, name in enumerate(names) if name in names[:at]]:
        raise InputError(f"--signature {repeated[0]!r} is given twice")
    try:
        chosen = [read_model(model.flatbuffer, name if len(names) > 1 else model.name, name) for name in names]
    except InputError as error:
        raise type(error)(f"{model.name!r}: {error}") from error
    if target == "tflite" and (len(chosen) > 1 or chosen[0].graph.index):
        raise UnsupportedError(
            "TFLite Micro knows no signatures, and runs only a file's first subgraph; "
            "convert the model with the one signature that you need, or use --target c"
        )
    return chosen


def sharing_variables(signatures: Sequence[Model]) -> list[Model]:
    graphs = share_variables([model.graph for model in signatures])
    return [replace(model, graph=graph) for model, graph in zip(signatures, graphs, strict=True)]


def input_names(model: Model) -> dict[str, str]:
    """From all that an input can be called to its tensor's name."""
    inputs = model.graph.inputs
    aliases = {name: inputs[place].name for place, name in model.port_names.inputs.items()}
    return aliases | {tensor.name: tensor.name for tensor in inputs}

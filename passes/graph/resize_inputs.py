"""Gives every input of a model a fixed shape: the one asked for, or else the stored one.

Only the inputs change here, and lists, whose sizes follow from them.
`simplify` then infers all other shapes, and an operator that cannot take them says so.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from operator import mul

from passes.graph.list_updates import update_lists
from passes.graph.mediapipe import mediapipe_operators, without_mediapipe_operators
from passes.graph.simplify import simplify
from passes.graph.tensor_lists import without_lists
from planner.ir import limits
from planner.ir.errors import InputError
from planner.ir.graph import Graph, Model, Node, Shape, Tensor, show_shape
from planner.ops.control.custom import has_shape_rule


def resize_inputs(model: Model, shapes: Sequence[tuple[str | None, Shape]]) -> Model:
    """A shape without a name goes to the first input that has not been given one."""
    asked = _assigned(model.graph.inputs, shapes)
    resized: dict[Tensor, Tensor] = {}
    notes = list(model.notes)
    for tensor in dict.fromkeys(model.graph.inputs):
        shape = asked[tensor] if tensor in asked else _default_shape(tensor)
        if tensor not in asked and _unknown_axes(tensor):
            notes.append(
                f"Input {tensor.name!r} has a dynamic batch, planned as {shape[0]}; --input-shape sets another."
            )
        if shape != tensor.shape:
            resized[tensor] = replace(tensor, shape=shape, signature=None)
            limits.check_tensor(resized[tensor])
    graph = without_lists(without_mediapipe_operators(model.graph.substitute(resized) if resized else model.graph))
    if any(shape != tensor.shape for tensor, shape in asked.items()):
        inferred = simplify(update_lists(graph))
        _refuse_misfits(model.graph, inferred)
        notes += _grown_batches(model.graph, inferred)
    return replace(model, graph=graph, notes=tuple(notes), rewritten_customs=mediapipe_operators(model.graph))


def _assigned(inputs: Sequence[Tensor], shapes: Sequence[tuple[str | None, Shape]]) -> dict[Tensor, Shape]:
    asked: dict[Tensor, Shape] = {}
    for name, shape in sorted(shapes, key=lambda pair: pair[0] is None):
        option = f"--input-shape {'' if name is None else f'{name!r}='}{'x'.join(map(str, shape))}"
        tensor = next((each for each in inputs if each not in asked and name in (None, each.name)), None)
        if tensor is None:
            known = ", ".join(f"{each.name!r} {show_shape(each.shape)}" for each in inputs) or "none"
            raise InputError(f"{option} matches no input that is still without a shape; the inputs are: {known}")
        if len(shape) != len(tensor.shape):
            raise InputError(f"{option} has {len(shape)} dimensions, but {tensor} has {len(tensor.shape)}")
        if tensor.data is not None or tensor.is_variable:
            raise InputError(f"{option}: {tensor} has stored values, which fix its shape")
        asked[tensor] = tuple(shape)
    return asked


def _unknown_axes(tensor: Tensor) -> list[int]:
    signature = tensor.signature if tensor.signature and len(tensor.signature) == len(tensor.shape) else tensor.shape
    return [axis for axis, sizes in enumerate(zip(tensor.shape, signature, strict=True)) if -1 in sizes]


def _default_shape(tensor: Tensor) -> Shape:
    unknown = _unknown_axes(tensor)
    if any(unknown):
        pattern = "x".join("?" if axis in unknown else str(size) for axis, size in enumerate(tensor.shape))
        raise InputError(
            f"input {tensor.name!r} has the dynamic shape {pattern}; "
            "give its sizes with --input-shape [NAME=]SHAPE, with a number for each ?"
        )
    return (max(tensor.shape[0], 1), *tensor.shape[1:]) if unknown else tensor.shape


def _refuse_misfits(stored: Graph, resized: Graph) -> None:
    """Shapes that inference lets through, although they would give wrong results."""
    originals = {(graph.index, node.index): (graph, node) for graph in stored.walk() for node in graph.nodes}
    for graph in resized.walk():
        for node in graph.nodes:
            old_graph, old_node = originals[graph.index, node.index]
            if node.op == "CUSTOM" and not has_shape_rule(node):
                _check_custom(node, old_node)
            elif node.op == "FULLY_CONNECTED":
                _check_flatten(node, _unflattened(old_graph, old_node.input(0)), _unflattened(graph, node.input(0)))


def _grown_batches(stored: Graph, resized: Graph) -> list[str]:
    """As when a pool of fixed size no longer covers the image, and a reshape with -1 takes up the rest."""
    if any(old.shape[:1] != new.shape[:1] for old, new in zip(stored.inputs, resized.inputs, strict=True)):
        return []
    return [
        f"At this input size, output {new.name!r} becomes {show_shape(new.shape)}: it holds {new.shape[0]} results, "
        "each for a part of the input."
        for old, new in zip(stored.outputs, resized.outputs, strict=True)
        if old.shape[:1] == (1,) and new.shape[:1] > (1,)
    ]


def _check_custom(node: Node, stored: Node) -> None:
    """Its stored output shapes hold only for its stored input shapes."""
    for old, new in zip(stored.reads, node.reads, strict=True):
        if old.shape != new.shape:
            raise InputError(
                f"{node} has no rule for its output shapes, so {old} cannot become {show_shape(new.shape)}; "
                "convert the model again at the size that you need, or declare them with --custom-op"
            )


def _unflattened(graph: Graph, tensor: Tensor) -> Tensor:
    producer = graph.producer(tensor)
    return producer.input(0) if producer and producer.op == "RESHAPE" else tensor


def _check_flatten(node: Node, old: Tensor, new: Tensor) -> None:
    """Four times the pixels would otherwise pass for a batch of four, each entry a quarter of the image."""
    depth = node.input(1).shape[-1]
    was_whole, is_whole = (depth in accumulate(reversed(tensor.shape), mul) for tensor in (old, new))
    if len(old.shape) > 2 and was_whole and not is_whole:
        raise InputError(
            f"{node} has weights for the {depth} values of {old}, which cannot become {show_shape(new.shape)}; "
            "train and convert the model again at the size that you need"
        )

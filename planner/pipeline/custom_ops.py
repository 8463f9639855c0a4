"""Reads what users declare of their own operators, and attaches it to each use before any shape is inferred."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from passes.graph.walk import at_every_depth
from planner.frontends.tflite.omissions import shapeless_prefix
from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import Graph, Model, Node, Shape, Tensor
from planner.ops.control.custom import CustomOp, custom_code, has_shape_rule, with_declaration
from planner.options import Target
from planner.pipeline.settings import parse_shapes, parse_size

CustomOps = Mapping[str, CustomOp] | Iterable[str] | str
"""Declarations by name, or in the command's form."""

_FORM = "NAME[,outputs=SHAPE[+SHAPE]...][,scratch=SIZE][,state=SIZE][,plain]"


def with_declarations(models: Sequence[Model], given: CustomOps, target: Target) -> list[Model]:
    declared = _by_name(given)
    used = {custom_code(node) for model in models for node in _customs(model.graph)}
    if declared and target == "tflite":
        raise InputError("TFLite Micro runs its own kernels, so --custom-op needs --target c or python")
    if unknown := sorted(declared.keys() - used):
        others = f"the custom operators are {', '.join(map(repr, sorted(used)))}" if used else "there are none"
        raise InputError(f"--custom-op names {unknown[0]!r}, which is no custom operator of the model; {others}")
    for node in (node for model in models for node in _customs(model.graph) if target == "tflite"):
        if any(tensor.is_variable for tensor in node.outputs):
            raise UnsupportedError(f"{node} keeps its state in its output, which needs --target c or python")
    return [_declared(model, declared) if any(_customs(model.graph)) else model for model in models]


def _customs(graph: Graph) -> Iterator[Node]:
    return (node for each in graph.walk() for node in each.nodes if node.op == "CUSTOM")


def _declared(model: Model, declared: Mapping[str, CustomOp]) -> Model:
    def told(node: Node) -> Node:
        own = node.op == "CUSTOM" and declared.get(custom_code(node))
        return with_declaration(node, own) if own else node

    if not declared:
        return model
    graph = at_every_depth(lambda each: replace(each, nodes=tuple(map(told, each.nodes))))(model.graph)
    settled = tuple(shapeless_prefix(node) for node in _customs(graph) if has_shape_rule(node))
    return replace(model, graph=graph, unknowns=tuple(text for text in model.unknowns if not text.startswith(settled)))


def _by_name(given: CustomOps) -> dict[str, CustomOp]:
    entries = given.items() if isinstance(given, Mapping) else map(_parse, [given] if isinstance(given, str) else given)
    declared: dict[str, CustomOp] = {}
    for name, op in entries:
        if name in declared or not isinstance(op, CustomOp):
            raise InputError(f"the custom operator {name!r} must be declared once, with a CustomOp")
        if op.plain and (op.scratch_bytes or op.state_bytes):
            raise InputError(f"a plain function cannot be given scratch or state, so {name!r} cannot have both")
        declared[name] = op
    return declared


def _parse(text: str) -> tuple[str, CustomOp]:
    name, *words = text.split(",")
    fields = dict(word.strip().partition("=")[::2] for word in words)
    if len(fields) < len(words) or fields.keys() - {"outputs", "scratch", "state", "plain"} or fields.get("plain"):
        raise InputError(f"{text!r} declares no custom operator; write {_FORM}")
    shapes = [_parse_output(word) for word in fields["outputs"].split("+")] if "outputs" in fields else None
    rule = partial(_shapes, name, shapes) if shapes else None
    scratch_bytes, state_bytes = (parse_size(fields.get(key, 0)) for key in ("scratch", "state"))
    return name, CustomOp(rule, scratch_bytes, state_bytes, "plain" in fields)


def _parse_output(word: str) -> Shape | int:
    """A shape, or the number of the input whose shape it is."""
    if match := re.fullmatch(r"input(\d{1,9})", word, re.ASCII):
        return int(match[1])
    return () if word == "scalar" else parse_shapes(word)[0][1]


def _shapes(name: str, shapes: Sequence[Shape | int], inputs: Sequence[Tensor | None], options: bytes) -> list[Shape]:
    known = {slot: tensor.shape for slot, tensor in enumerate(inputs) if tensor}
    for slot in shapes:
        if isinstance(slot, int) and slot not in known:
            raise InputError(f"--custom-op gives an output of {name!r} the shape of input {slot}, which it lacks")
    return [known[shape] if isinstance(shape, int) else shape for shape in shapes]

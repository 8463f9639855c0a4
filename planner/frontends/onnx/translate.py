"""Runs through an ONNX graph and builds the same computation from arenaplan's operators, for fixed input shapes."""

from collections import ChainMap, Counter
from collections.abc import Mapping, MutableMapping, Sequence
from dataclasses import replace

import onnx

from planner.frontends.onnx.builder import Builder, values_of
from planner.frontends.onnx.call import Call
from planner.frontends.onnx.codes import Coded, Value, plain
from planner.frontends.onnx.file import EXPORT_AGAIN, Body, Operator
from planner.frontends.onnx.idioms import with_idioms
from planner.frontends.onnx.operators import TRANSLATORS
from planner.frontends.onnx.operators.quantized import on_codes
from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import DType, Node, Tensor

SUPPORTED = frozenset({*TRANSLATORS, "If"})
Names = MutableMapping[str, Value]


def refuse_unknown(body: Body) -> None:
    """Names every operator that cannot be translated, in one message."""
    unknown = Counter(operator.kind for operator in body.walk() if operator.kind not in SUPPORTED)
    if unknown:
        listed = ", ".join(f"{kind!r}" + (f" ({count} nodes)" if count > 1 else "") for kind, count in unknown.items())
        raise UnsupportedError(
            f"these ONNX operators are not supported: {listed}; "
            "export the model without them, and do their work in your own code"
        )


def translate(body: Body, given: Mapping[str, Value], opset: int, b: Builder) -> list[Value]:
    """The values of the body's outputs. `given` has its inputs, and the names around it."""
    body = with_idioms(body)
    names: Names = ChainMap({}, dict(body.constants), dict(given))
    read = {name for operator in body.operators for name in operator.reads} | {port.name for port in body.outputs}
    for operator in body.operators:
        values = tuple(_named(names, name, str(operator)) if name else None for name in operator.inputs)
        b.name, b.number = next(filter(None, operator.outputs)), operator.number
        call = Call(operator, values, opset, b, read)
        try:
            results = _results(call, names)
        except InputError as error:
            raise type(error)(f"{operator}: {error}") from None
        except (ValueError, IndexError, ArithmeticError):  # numpy's own checks of sizes and ranges
            shown = ", ".join(str(each.real if isinstance(each, Coded) else each) for each in values if each)
            raise InputError(f"{operator}: its attributes do not suit its operands {shown}; {EXPORT_AGAIN}") from None
        names.update((name, result) for name, result in zip(operator.outputs, results, strict=False) if result)
    return [_named(names, port.name, "the graph's list of outputs") for port in body.outputs]


def _named(names: Names, name: str, reader: str) -> Value:
    if name not in names:
        raise InputError(f"{reader} reads {name!r}, which nothing makes; {EXPORT_AGAIN}")
    return names[name]


def _results(call: Call, names: Names) -> Sequence[Value | None]:
    operator = call.operator
    if "." not in operator.kind:
        _check_against_standard(operator, call.opset)
    results = _branch(call, names) if operator.kind == "If" else on_codes(TRANSLATORS[operator.kind], call)
    for slot in range(len(results), len(operator.outputs)):
        if call.wants(slot):
            raise UnsupportedError(f"its output {slot}, {operator.outputs[slot]!r}, is not supported")
    return results


def _check_against_standard(operator: Operator, opset: int) -> None:
    """An attribute or input that a translator never asks for would otherwise be ignored in silence."""
    if not onnx.defs.has(operator.kind, opset):
        raise InputError(f"opset {opset} has no such operator; {EXPORT_AGAIN}")
    schema = onnx.defs.get_schema(operator.kind, opset)
    if unknown := [name for name in operator.attributes if name not in schema.attributes]:
        raise InputError(f"it has no attribute {unknown[0]!r} at opset {opset}; {EXPORT_AGAIN}")
    if len(operator.inputs) > schema.max_input:
        raise InputError(f"it has {len(operator.inputs)} inputs, and takes at most {schema.max_input}; {EXPORT_AGAIN}")


def _branch(call: Call, names: Names) -> Sequence[Value]:
    """A condition that is known leaves only its branch. Otherwise both become subgraphs, on the values they capture."""
    condition, b = call.input(0), call.b
    branches = [call.operator.attributes.get(name) for name in ("then_branch", "else_branch")]
    bodies = [body for body in branches if isinstance(body, Body)]
    if len(bodies) != 2 or (condition.dtype, condition.count) != (DType.BOOL, 1):
        raise InputError(f"it needs two branches, and one bool as its condition, not {condition}")
    if condition.is_constant:
        return translate(bodies[0 if values_of(condition).item() else 1], names, call.opset, b)
    captured = {name: _named(names, name, "a branch") for body in bodies for name in body.captured}
    passed = {name: value for name, value in captured.items() if not _tensor(value).is_constant}
    subgraphs = []
    for body in bodies:
        inner = b.nested()
        ports = {name: replace(_tensor(value)) for name, value in passed.items()}
        own = {
            name: replace(value, real=ports[name]) if isinstance(value, Coded) else ports[name]
            for name, value in passed.items()
        }
        values = translate(body, captured | own, call.opset, inner)
        outputs = [plain(inner, value) if isinstance(value, Coded) else value for value in values]
        subgraphs.append(inner.subgraph(list(ports.values()), outputs))
    results = tuple(map(b.like, subgraphs[0].outputs))
    return b.add(Node("IF", (condition, *map(_tensor, passed.values())), results, subgraphs=tuple(subgraphs)))


def _tensor(value: Value) -> Tensor:
    return value.real if isinstance(value, Coded) else value

"""IF, WHILE and CALL_ONCE. The values that pass into and out of a subgraph keep one shape on every path."""

from collections.abc import Sequence

from planner.ir.errors import InputError
from planner.ir.graph import DType, Graph, Node, Shape, Tensor
from planner.ops.definition import Op


def _subgraphs(node: Node, count: int) -> tuple[Graph, ...]:
    if len(node.subgraphs) != count:
        raise InputError(f"{node} needs {count} subgraphs, and names {len(node.subgraphs)}")
    return node.subgraphs


def _require_alike(node: Node, given: Sequence[Tensor | None], taken: Sequence[Tensor], shapes: bool = True) -> None:
    if len(given) != len(taken) or None in given:
        raise InputError(f"{node} passes {sum(map(bool, given))} values where {len(taken)} are expected")
    for source, target in zip(filter(None, given), taken, strict=True):
        if source.dtype != target.dtype:
            raise InputError(f"{node} passes {source} to {target}, which has another type")
        if shapes and source.shape != target.shape and (source.count, target.count) != (1, 1):
            raise InputError(
                f"{node} is dynamic: one of its values is now {source} and now {target}; "
                "give it the same shape on every path"
            )


def _require_condition(node: Node, tensors: Sequence[Tensor]) -> None:
    if [(tensor.dtype, tensor.count) for tensor in tensors] != [(DType.BOOL, 1)]:
        raise InputError(f"{node} needs one bool as its condition, not {', '.join(map(str, tensors)) or 'nothing'}")


def _infer_if(node: Node) -> list[Shape]:
    then, otherwise = _subgraphs(node, 2)
    _require_condition(node, [node.input(0)])
    for branch in (then, otherwise):
        _require_alike(node, node.inputs[1:], branch.inputs)
    _require_alike(node, then.outputs, otherwise.outputs)
    _require_alike(node, then.outputs, node.outputs, shapes=False)
    return [tensor.shape for tensor in then.outputs]


def _infer_while(node: Node) -> list[Shape]:
    condition, body = _subgraphs(node, 2)
    _require_condition(node, condition.outputs)
    for carried in (condition.inputs, body.inputs, body.outputs):
        _require_alike(node, node.inputs, carried)
    _require_alike(node, node.inputs, node.outputs, shapes=False)
    return [tensor.shape for tensor in node.reads]


def _infer_call_once(node: Node) -> list[Shape]:
    (initialiser,) = _subgraphs(node, 1)
    _require_alike(node, (), initialiser.inputs)
    return []


OPS = (
    Op("IF", _infer_if, types="any"),
    Op("WHILE", _infer_while, types="any"),
    Op("CALL_ONCE", _infer_call_once, types="any", has_effects=True),
)

"""Groups of nodes that exporters and quantisers write for one operator, replaced by that operator."""

import math
from collections.abc import Callable
from dataclasses import replace

from planner.frontends.onnx.builder import values_of
from planner.frontends.onnx.file import Body, Operator, in_order
from planner.ir.graph import Tensor

_TOLERANCE = 1e-6


class _Sources:
    """What made each name."""

    def __init__(self, body: Body) -> None:
        self._constants = body.constants
        self._makers = {name: operator for operator in body.operators for name in operator.outputs}

    def maker(self, name: str, *kinds: str) -> Operator | None:
        operator = self._makers.get(name)
        return operator if operator and operator.kind in kinds else None

    def operands(self, name: str, kind: str) -> list[tuple[str, str]]:
        """Those of the binary operator that made it, in each order that means the same."""
        operator = self.maker(name, kind)
        if operator is None or len(operator.inputs) != 2:
            return []
        first, second = operator.inputs
        return [(first, second)] if kind == "Div" else [(first, second), (second, first)]

    def beside(self, name: str, kind: str, number: float) -> str | None:
        """The other operand, if the name is made by such an operator from that number."""
        return next((other for other, known in self.operands(name, kind) if self._holds(known, number)), None)

    def _holds(self, name: str, number: float) -> bool:
        operator = self.maker(name, "Constant")
        tensor = operator.attributes.get("value") if operator else self._constants.get(name)
        if not isinstance(tensor, Tensor) or tensor.shape not in ((), (1,)):
            return False
        return math.isclose(values_of(tensor).item(), number, rel_tol=_TOLERANCE)


def _gelu(sources: _Sources, last: Operator) -> Operator | None:
    """x * (erf(x / sqrt(2)) + 1) * 0.5, with the factors in any order."""
    result = last.outputs[0]
    products = sources.operands(sources.beside(result, "Mul", 0.5) or "", "Mul")
    for half, other in sources.operands(result, "Mul"):
        if halved := sources.beside(half, "Mul", 0.5):
            products += [(halved, other), (other, halved)]
    for x, gate in products:
        erf = sources.maker(sources.beside(gate, "Add", 1) or "", "Erf")
        scaled = erf.inputs[0] if erf and erf.inputs else ""
        if x in (sources.beside(scaled, "Div", math.sqrt(2)), sources.beside(scaled, "Mul", math.sqrt(0.5))):
            return replace(last, kind="com.microsoft.Gelu", inputs=(x,), attributes={})
    return None


def _dynamic_layer(sources: _Sources, last: Operator) -> Operator | None:
    """Cast(MatMulInteger(DynamicQuantizeLinear(x), w)) * (x's scale * w's scale), and the same with ConvInteger."""
    for sums, scales in sources.operands(last.outputs[0], "Mul"):
        cast = sources.maker(sums, "Cast")
        layer = sources.maker(cast.inputs[0], "MatMulInteger", "ConvInteger") if cast and cast.inputs else None
        if layer is None or len(layer.inputs) < 3:
            continue
        codes, weights, zero_point, *weight_zero = layer.inputs
        quantizer = sources.maker(codes, "DynamicQuantizeLinear")
        for scale, weight_scale in sources.operands(scales, "Mul"):
            if quantizer and quantizer.inputs and quantizer.outputs == (codes, scale, zero_point):
                kind = "com.microsoft.DynamicQuantizeMatMul" if layer.kind == "MatMulInteger" else DYNAMIC_CONV
                inputs = (quantizer.inputs[0], weights, weight_scale, *weight_zero)
                return replace(layer, kind=kind, inputs=inputs, outputs=last.outputs)
    return None


DYNAMIC_CONV = "arenaplan.DynamicQuantizeConv"
_IDIOMS: tuple[Callable[[_Sources, Operator], Operator | None], ...] = (_gelu, _dynamic_layer)


def with_idioms(body: Body) -> Body:
    """Each idiom ends in a Mul. The nodes before that one stay if anything else reads them."""
    sources = _Sources(body)

    def rewritten(operator: Operator) -> Operator:
        found = (idiom(sources, operator) for idiom in _IDIOMS if operator.kind == "Mul")
        return next(filter(None, found), operator)

    operators = in_order(list(map(rewritten, body.operators)), [port.name for port in body.outputs])
    return replace(body, operators=operators)

"""A translator for each ONNX operator, by family. Each builds the operator's meaning in float, in ONNX's own layout."""

from planner.frontends.onnx.call import Translator
from planner.frontends.onnx.operators import (
    einsum,
    elementwise,
    indexing,
    layers,
    movement,
    normalising,
    pooling,
    quantized,
    recurrent,
    reductions,
    resize,
    spectra,
)

_FAMILIES = (
    einsum,
    elementwise,
    indexing,
    layers,
    movement,
    normalising,
    pooling,
    quantized,
    recurrent,
    reductions,
    resize,
    spectra,
)
TRANSLATORS: dict[str, Translator] = {kind: each for family in _FAMILIES for kind, each in family.OPERATORS.items()}

"""UNIDIRECTIONAL_SEQUENCE_LSTM: the slots of its operands, and their shapes."""

from planner.ir.errors import InputError
from planner.ir.graph import Node, Shape
from planner.ops.arguments import ranked
from planner.ops.definition import Op
from planner.ops.recurrent.operands import require_shape, require_state

INPUT_WEIGHTS, RECURRENT_WEIGHTS, BIASES = range(1, 5), range(5, 9), range(12, 16)
_PROJECTION, HIDDEN, CELL = 16, 18, 19
_EXTRAS = {"peepholes": range(9, 12), "a projection": range(16, 18), "layer normalisation": range(20, 24)}


def lstm_batches(node: Node) -> int:
    return node.input(0).shape[1 if node.options.get("time_major") else 0]


def lstm_variation(node: Node) -> str | None:
    if node.optional(INPUT_WEIGHTS[0]) is None:
        return "coupled input and forget gates"
    if node.options.get("diagonal_recurrent_tensors"):
        return "diagonal recurrent weights"
    return next((name for name, slots in _EXTRAS.items() if any(map(node.optional, slots))), None)


def _infer(node: Node) -> list[Shape]:
    source, last = ranked(node, 3), node.optional(_PROJECTION) or node.input(INPUT_WEIGHTS[-1])
    if len(last.shape) != 2 or not last.count:
        raise InputError(f"{node} needs a matrix of weights, not {last}")
    cells = last.shape[0]
    if not lstm_variation(node):
        shapes = {INPUT_WEIGHTS: (cells, source.shape[2]), RECURRENT_WEIGHTS: (cells, cells), BIASES: (cells,)}
        for slots, shape in shapes.items():
            for slot in slots:
                require_shape(node, slot, shape)
        for slot in (HIDDEN, CELL):
            require_state(node, slot, lstm_batches(node) * cells)
    return [(*source.shape[:2], cells)]


OPS = (Op("UNIDIRECTIONAL_SEQUENCE_LSTM", _infer, types="int8, int16, float32"),)

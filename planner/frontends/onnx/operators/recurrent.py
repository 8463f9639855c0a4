"""LSTM, GRU and RNN, each direction as a loop over the time steps with one cell in its body.

They have no state of their own: an inference starts from the node's initial values, or from zeros.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from planner.frontends.onnx.builder import Builder, constant, indices, values_of
from planner.frontends.onnx.call import Call, Translator
from planner.frontends.onnx.codes import dynamically_rounded
from planner.frontends.onnx.operators.elementwise import elu, hard_sigmoid, softplus, softsign
from planner.frontends.onnx.operators.layers import dense
from planner.ir.errors import InputError, UnsupportedError
from planner.ir.graph import DType, Node, Shape, Tensor, show_shape

Activation = Callable[[Builder, Tensor], Tensor]
_WEIGHTS, _RECURRENT_WEIGHTS, _BIAS, _LENGTHS, _FIRST_STATE, _PEEPHOLES = 1, 2, 3, 4, 5, 7

_ACTIVATIONS: dict[str, tuple[Callable[..., Tensor], tuple[float, ...]]] = {  # with the default alpha and beta
    "sigmoid": (lambda b, x: b.emit("LOGISTIC", x), ()),
    "tanh": (lambda b, x: b.emit("TANH", x), ()),
    "relu": (lambda b, x: b.emit("RELU", x), ()),
    "softsign": (softsign, ()),
    "softplus": (softplus, ()),
    "elu": (elu, (1.0,)),
    "leakyrelu": (lambda b, x, alpha: b.emit("LEAKY_RELU", x, alpha=alpha), (0.01,)),
    "thresholdedrelu": (lambda b, x, alpha: b.select(b.compare("GREATER", x, alpha), x, 0), (1.0,)),
    "hardsigmoid": (hard_sigmoid, (0.2, 0.5)),
    "affine": (lambda b, x, alpha, beta: b.emit("ADD", b.emit("MUL", x, alpha), beta), (1.0, 0.0)),
    "scaledtanh": (lambda b, x, alpha, beta: b.emit("MUL", b.emit("TANH", b.emit("MUL", x, beta)), alpha), (1.0, 1.0)),
}


@dataclass(frozen=True)
class _Cell:
    """One direction's weights and functions, as a step sees them."""

    call: Call
    activations: Sequence[Activation]
    weights: Tensor
    recurrent_weights: Tensor
    bias: Tensor
    recurrent_bias: Tensor
    peepholes: Tensor | None

    def gate(self, b: Builder, number: int, x: Tensor) -> Tensor:
        limit = self.call.get("clip", np.inf)
        return self.activations[number](b, b.clamp(x, -limit, limit))

    def sums(self, b: Builder, x: Tensor, hidden: Tensor) -> Tensor:
        direct = dense(b, x, self.weights, b.emit("ADD", self.bias, self.recurrent_bias))
        return b.emit("ADD", direct, dense(b, hidden, self.recurrent_weights))


def _rnn_step(b: Builder, cell: _Cell, x: Tensor, hidden: Tensor) -> list[Tensor]:
    return [cell.gate(b, 0, cell.sums(b, x, hidden))]


def _lstm_step(b: Builder, cell: _Cell, x: Tensor, hidden: Tensor, memory: Tensor) -> list[Tensor]:
    """The gates are stored in the order input, output, forget, cell."""
    size = hidden.shape[1]
    sums = b.split(cell.sums(b, x, hidden), 1, [size] * 4)

    def gate(number: int, seen: Tensor) -> Tensor:
        if cell.peepholes is None:
            return cell.gate(b, 0, sums[number])
        peeped = b.emit("MUL", seen, b.part(cell.peepholes, 0, number * size, size))
        return cell.gate(b, 0, b.emit("ADD", sums[number], peeped))

    admitted = gate(0, memory)
    kept = b.emit("SUB", 1, admitted) if cell.call.get("input_forget", 0) else gate(2, memory)
    memory = b.emit("ADD", b.emit("MUL", kept, memory), b.emit("MUL", admitted, cell.gate(b, 1, sums[3])))
    return [b.emit("MUL", gate(1, memory), cell.activations[2](b, memory)), memory]


def _gru_step(b: Builder, cell: _Cell, x: Tensor, hidden: Tensor) -> list[Tensor]:
    """The gates are stored in the order update, reset, new."""
    size = hidden.shape[1]
    parts = [2 * size, size]
    direct_gates, direct_new = b.split(dense(b, x, cell.weights, cell.bias), 1, parts)
    (gate_weights, new_weights), (gate_bias, new_bias) = (
        b.split(each, 0, parts) for each in (cell.recurrent_weights, cell.recurrent_bias)
    )
    gates = cell.gate(b, 0, b.emit("ADD", direct_gates, dense(b, hidden, gate_weights, gate_bias)))
    update, reset = b.split(gates, 1, [size, size])
    if cell.call.get("linear_before_reset", 0):
        remembered = b.emit("MUL", reset, dense(b, hidden, new_weights, new_bias))
    else:
        remembered = dense(b, b.emit("MUL", reset, hidden), new_weights, new_bias)
    new = cell.gate(b, 1, b.emit("ADD", direct_new, remembered))
    return [b.emit("ADD", new, b.emit("MUL", update, b.emit("SUB", hidden, new)))]


@dataclass(frozen=True)
class _Kind:
    step: Callable[..., list[Tensor]]
    """From a builder, a cell, the step's input and the states, to the new states. The first is the output."""
    gates: int
    states: int
    activations: tuple[str, ...]


def _activations(call: Call, names: Sequence[str]) -> Iterator[Activation]:
    """Those that take an alpha or a beta use up the node's lists in turn."""
    lists = [iter(call.several(name, float)) for name in ("activation_alpha", "activation_beta")]
    for name in names:
        if name.lower() not in _ACTIVATIONS:
            raise UnsupportedError(f"its activation {name!r} is unknown")
        function, defaults = _ACTIVATIONS[name.lower()]
        numbers = [next(given, default) for given, default in zip(lists, defaults, strict=False)]
        yield partial(lambda function, numbers, b, x: function(b, x, *numbers), function, numbers)


def _by_direction(call: Call, slot: int, shape: Shape, direction_axis: int = 0) -> list[Tensor]:
    """An input of that shape, with the directions first. If it is absent, it holds zeros."""
    b = call.b
    if call.value(slot) is None:
        return [constant(np.zeros(shape[1:]), DType.FLOAT32)] * shape[0]
    tensor = b.move_axis(call.real(slot, len(shape)), direction_axis, 0)
    if tensor.shape != shape:
        raise InputError(f"input {slot} must have the shape {show_shape(shape)}, and is {tensor}")
    return [b.reshape(part, shape[1:]) for part in b.split(tensor, 0, [1] * shape[0])]


def _cells(kind: _Kind, call: Call, directions: int, depth: int, size: int) -> Iterator[_Cell]:
    rows, count = kind.gates * size, len(kind.activations)
    activations = list(_activations(call, call.several("activations", str) or kind.activations * directions))
    if len(activations) < count * directions:
        raise InputError(f"it needs {count * directions} activations, not {len(activations)}")
    weights = _by_direction(call, _WEIGHTS, (directions, rows, depth))
    recurrent_weights = _by_direction(call, _RECURRENT_WEIGHTS, (directions, rows, size))
    biases = _by_direction(call, _BIAS, (directions, 2 * rows))
    peepholes = _by_direction(call, _PEEPHOLES, (directions, 3 * size))
    for way in range(directions):
        bias, recurrent_bias = call.b.split(biases[way], 0, [rows, rows])
        peeps = not peepholes[way].is_constant or values_of(peepholes[way]).any()
        own = activations[way * count : (way + 1) * count]
        yield _Cell(
            call, own, weights[way], recurrent_weights[way], bias, recurrent_bias, peepholes[way] if peeps else None
        )


def _valid_steps(call: Call, steps: int, batches: int) -> Tensor | None:
    """[steps, batches, 1]: whether a step lies within its sequence. None if all do."""
    b, lengths = call.b, call.optional(_LENGTHS)
    if lengths is None or (lengths.is_constant and (values_of(lengths) == steps).all()):
        return None
    times = constant(np.arange(steps).reshape(-1, 1, 1), lengths.dtype)
    return b.compare("LESS", times, b.reshape(lengths, (batches, 1)))


def _scan(
    b: Builder,
    step: Callable[[Builder, list[Tensor], list[Tensor]], tuple[Tensor, list[Tensor]]],
    sequences: list[Tensor],
    states: list[Tensor],
    keeps_outputs: bool,
) -> tuple[Tensor | None, Sequence[Tensor]]:
    """`step` takes a slice of each sequence and the states, and gives an output and the new states."""
    steps, shape = sequences[0].shape[0], states[0].shape
    if steps == 1:
        output, states = step(b, [b.reshape(each, each.shape[1:]) for each in sequences], states)
        return b.reshape(output, (1, *shape)), states
    carried = [indices(0), *sequences, *states]
    if keeps_outputs:
        zero = constant(0, DType.FLOAT32)
        carried += b.add(Node("FILL", (indices((steps, *shape)), zero), (b.like(zero),)), may_fold=False)
    body, ports = b.nested(), list(map(b.like, carried))
    time, inner_sequences, inner_states = ports[0], ports[1 : 1 + len(sequences)], ports[1 + len(sequences) :]
    slices = [body.emit("GATHER", each, time, axis=0) for each in inner_sequences]
    output, new_states = step(body, slices, inner_states[: len(states)])
    results = [body.emit("ADD", time, 1), *inner_sequences, *new_states]
    if keeps_outputs:
        corner = body.concatenate([body.reshape(time, (1,)), indices([0] * len(shape))], 0)
        results.append(body.emit("DYNAMIC_UPDATE_SLICE", ports[-1], body.reshape(output, (1, *shape)), corner))
    outer = list(dict.fromkeys(_captured(body, ports)))
    own = {tensor: b.like(tensor) for tensor in outer}
    body.nodes = [node.substitute(own) for node in body.nodes]
    carried += outer
    condition, tested = b.nested(), list(map(b.like, carried))
    graphs = (
        condition.subgraph(tested, [condition.compare("LESS", tested[0], steps)]),
        body.subgraph([*ports, *own.values()], [*results, *own.values()]),
    )
    last = b.add(Node("WHILE", tuple(carried), tuple(map(b.like, carried)), subgraphs=graphs))[1 + len(sequences) :]
    return last[len(states)] if keeps_outputs else None, last[: len(states)]


def _captured(body: Builder, ports: Sequence[Tensor]) -> list[Tensor]:
    """What the body reads from outside: weights that are not constants."""
    inside = {*ports, *(tensor for node in body.nodes for tensor in node.outputs)}
    return [tensor for node in body.nodes for tensor in node.reads if not tensor.is_constant and tensor not in inside]


def _step(
    kind: _Kind, cell: _Cell, b: Builder, slices: list[Tensor], states: list[Tensor]
) -> tuple[Tensor, list[Tensor]]:
    """Beyond the end of its sequence, a step gives zeros and leaves the states alone."""
    x, *valid = slices
    new_states = kind.step(b, cell, x, *states)
    if not valid:
        return new_states[0], new_states
    kept = [b.select(valid[0], new, old) for new, old in zip(new_states, states, strict=True)]
    return b.select(valid[0], new_states[0], 0), kept


def _recurrent(kind: _Kind, call: Call) -> list[Tensor | None]:
    b, batch_first = call.b, int(bool(call.get("layout", 0)))
    x = b.move_axis(call.real(0, 3), batch_first, 0)
    direction = call.choice("direction", "forward", "reverse", "bidirectional")
    reversals = (False, True) if direction == "bidirectional" else (direction == "reverse",)
    (steps, batches, depth), size = x.shape, call.real(_RECURRENT_WEIGHTS, 3).shape[2]
    if not x.count or call.real(_WEIGHTS).count == 0 or call.get("hidden_size", size) != size:
        raise InputError(f"its hidden_size and its weights do not suit {x}")
    state_shape = (len(reversals), batches, size)
    b.shared.made_bytes.spend(batches * size * DType.FLOAT32.item_bytes)
    firsts = [_by_direction(call, _FIRST_STATE + number, state_shape, batch_first) for number in range(kind.states)]
    sequences = [x, *filter(None, [_valid_steps(call, steps, batches)])]
    outputs, lasts = [], []
    for way, cell in enumerate(_cells(kind, call, len(reversals), depth, size)):
        ordered = partial(_in_time_order, b, reversals[way])
        states = [first[way] for first in firsts]
        output, last = _scan(b, partial(_step, kind, cell), list(map(ordered, sequences)), states, call.wants(0))
        outputs += [b.reshape(ordered(output), (steps, 1, batches, size))] if output else []
        lasts.append([b.reshape(state, (1, batches, size)) for state in last])
    whole = b.move_axis(b.concatenate(outputs, 1), 2, 0 if batch_first else 2) if outputs else None
    return [whole, *(b.move_axis(b.concatenate(each, 0), 0, batch_first) for each in zip(*lasts, strict=True))]


def _in_time_order(b: Builder, is_reversed: bool, sequence: Tensor) -> Tensor:
    return b.emit("REVERSE_V2", sequence, indices([0])) if is_reversed and sequence.shape[0] > 1 else sequence


def _dynamic_lstm_step(b: Builder, cell: _Cell, x: Tensor, hidden: Tensor, memory: Tensor) -> list[Tensor]:
    return _lstm_step(b, cell, x, dynamically_rounded(b, hidden), memory)


_LSTM = _Kind(_lstm_step, gates=4, states=2, activations=("Sigmoid", "Tanh", "Tanh"))
dynamic_lstm = partial(_recurrent, replace(_LSTM, step=_dynamic_lstm_step))

OPERATORS: dict[str, Translator] = {
    "GRU": partial(_recurrent, _Kind(_gru_step, gates=3, states=1, activations=("Sigmoid", "Tanh"))),
    "LSTM": partial(_recurrent, _LSTM),
    "RNN": partial(_recurrent, _Kind(_rnn_step, gates=1, states=1, activations=("Tanh",))),
}

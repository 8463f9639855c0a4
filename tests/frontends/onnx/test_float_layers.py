"""What is folded in a float model, and its loops and branches."""

import math

import numpy as np
import pytest
from onnx import helper

import planner
from tests.frontends.onnx.models import Net, assert_matches_onnxruntime, operators, random_inputs


def batch_norm(net, x, channels):
    scale, bias, mean, deviation = net.random(4, channels)
    return net.BatchNormalization(x, scale, bias, mean, deviation**2 + 0.1)


def test_normalisation_bias_and_activation_fold_into_their_layer():
    net = Net()
    x = net.Clip(batch_norm(net, net.Conv(net.input([1, 3, 9]), net.weights(4, 3, 3)), 4), 0.0, 6.0)
    x = batch_norm(net, net.Conv(x, net.weights(8, 1, 3), group=4), 8)
    x = net.Relu(net.Add(net.MatMul(net.Flatten(x), net.random(40, 5)), net.random(5)))
    assert operators(net.build(x)) == ["CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"]
    assert_matches_onnxruntime(net.build(x))


def test_nothing_folds_past_another_reader_or_along_another_axis():
    net = Net()
    x = net.input([1, 4, 4, 4])
    shared, by_column, clamped = (net.Conv(x, net.weights(4, 4, 1, 1)) for _ in range(3))
    outputs = shared, net.Relu(shared), net.Mul(by_column, net.random(4)), batch_norm(net, net.Relu(clamped), 4)
    assert_matches_onnxruntime(net.build(*outputs))


def test_gelu_is_found_in_the_nodes_that_exporters_write_for_it():
    net = Net(opset=13)
    x = net.input([2, 9])
    gate = net.Add(net.Erf(net.Div(x, math.sqrt(2))), 1.0)
    model = net.build(net.Mul(net.Mul(x, gate), 0.5), net.Mul(net.Mul(0.5, x), gate))
    assert operators(model) == ["GELU", "GELU"]
    assert_matches_onnxruntime(model)


def test_einsum_matches():
    net = Net()
    x, y, z = net.input([2, 3, 4]), net.input([2, 4, 5]), net.input([5])
    equations = {"bij,bjk->kib": (x, y), "...ij,...jk,k": (x, y, z), "aib->i": (x,), "bij,k->ki": (x, z), "k,k": (z, z)}
    assert_matches_onnxruntime(net.build(*(net.Einsum(*terms, equation=text) for text, terms in equations.items())))


def recurrent(net, kind, steps, **attributes):
    gates, ways = {"LSTM": 4, "GRU": 3, "RNN": 1}[kind], 1 + (attributes.get("direction") == "bidirectional")
    weights = [net.random(ways, gates * 3, *rest, spread=0.6) for rest in ([4], [3])]
    lengths = np.int32([steps, steps - 2]) if attributes.pop("is_ragged", False) else ""
    operands = net.input([steps, 2, 4]), *weights, net.random(ways, 6 * gates), lengths, net.input([ways, 2, 3])
    return net.node(kind, *operands, hidden_size=3, outputs=2 + (kind == "LSTM"), **attributes)


def test_recurrent_layers_match_in_every_direction():
    net = Net()
    outputs = [
        *recurrent(net, "LSTM", 5, direction="bidirectional", clip=0.9, is_ragged=True),
        *recurrent(net, "LSTM", 1, input_forget=1),
        *recurrent(net, "GRU", 5, direction="bidirectional", linear_before_reset=1),
        *recurrent(net, "GRU", 4, direction="reverse", activations=["Softsign", "Relu"]),
        recurrent(net, "RNN", 3)[1],
    ]
    assert_matches_onnxruntime(net.build(*outputs))


@pytest.mark.parametrize("kind", ["LSTM", "GRU"])
def test_a_recurrent_layer_stays_a_loop(kind):
    def flash_bytes(steps):
        net = Net()
        return sum(planner.plan(net.build(recurrent(net, kind, steps)[1])).summary.flash.values())

    assert flash_bytes(200) < 1.1 * flash_bytes(10)


def branch(net, kind, x):
    output = helper.make_empty_tensor_value_info(f"{kind}{len(net.nodes)}")
    return helper.make_graph([helper.make_node(kind, [x], [output.name])], kind, [], [output])


def test_a_known_condition_leaves_one_branch_and_any_other_both():
    net = Net()
    x = net.input([3])
    known = net.If(net.Equal(net.Size(x), 3), then_branch=branch(net, "Abs", x), else_branch=branch(net, "Exp", x))
    is_positive = net.Greater(net.ReduceSum(x), 0.0)
    model = net.build(net.If(is_positive, then_branch=branch(net, "Neg", known), else_branch=branch(net, "Tanh", x)))
    assert "EXP" not in operators(model)
    [[values]] = random_inputs(model, 1)
    assert_matches_onnxruntime(model, [[values], [-values]])


def test_spectra_match_at_any_length_and_step():
    net = Net()
    signal, lines = net.input([2, 50, 1]), net.input([1, 12, 3, 1])
    outputs = (
        net.STFT(signal, np.int64(5), net.random(16)),
        net.STFT(signal, np.int64(9), "", np.int64(6), onesided=0),
        net.DFT(lines, np.int64(16), np.int64(1), onesided=1),
        net.DFT(lines),
    )
    assert operators(net.build(*outputs)).count("RFFT2D") == 2
    assert_matches_onnxruntime(net.build(*outputs))


def test_the_arc_tangent_is_as_good_as_a_float():
    net = Net()
    values = np.float32([0, np.inf, -np.inf, *np.tan(np.linspace(-1.57, 1.57, 500))])
    assert_matches_onnxruntime(net.build(net.Atan(net.input([503]))), [[values]], tolerance=3e-7)


def test_a_third_spatial_axis_is_refused_in_those_words():
    net = Net()
    with pytest.raises(planner.UnsupportedError, match="one or two spatial axes"):
        planner.plan(net.build(net.Conv(net.input([1, 1, 4, 4, 4]), net.weights(2, 1, 3, 3, 3))))

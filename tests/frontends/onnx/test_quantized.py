"""Quantised models run on integers, with the weights that they came with."""

import numpy as np
import pytest
from onnx import TensorProto

import planner
from planner.frontends.onnx.grids import find_grid
from planner.ir.graph import DType
from tests.frontends.onnx.models import Net, assert_matches_onnxruntime, operators


def weights(net, *shape, axis=0, is_symmetric=True):
    scales = net.rng.uniform(0.5, 1.5, shape[axis]).astype(np.float32) / np.float32(60 * np.prod(shape[1:]) ** 0.5)
    if is_symmetric:
        return net.DequantizeLinear(net.rng.integers(-127, 128, shape, np.int8), scales, axis=axis)
    zero_points = net.rng.integers(90, 170, shape[axis], np.uint8)
    return net.DequantizeLinear(net.rng.integers(0, 256, shape, np.uint8), scales, zero_points, axis=axis)


def inner_floats(model: bytes) -> list[str]:
    graph = planner.frontends.load_bytes(model).graph
    return [node.op for node in graph.nodes if node.output.dtype is DType.FLOAT32 and node.output not in graph.outputs]


def assert_within_a_step(net, results, **options):
    """Each result is quantised and compared as integers."""
    model = net.build(*(net.QuantizeLinear(real, scale, np.uint8(zero)) for real, scale, zero in results))
    assert inner_floats(model) == []
    return assert_matches_onnxruntime(model, tolerance=1, **options)


def test_operators_left_in_float_make_no_float_tensor():
    net = Net()
    x = net.rounded(net.input([1, 4, 6, 6]), 1 / 128, 120, "uint8")
    terms = net.random(4), net.random(4), net.random(4), np.abs(net.random(4)) + 0.5
    erf_gate = net.Add(net.Erf(net.Div(x, 0.7)), 1.0)
    results = [
        (net.Reshape(net.ReduceMean(x, [2, 3]), [1, 4]), 0.002, 128),
        (net.AveragePool(x, kernel_shape=[3, 3], pads=[1, 1, 1, 1], count_include_pad=1), 0.004, 128),
        (net.Transpose(net.Mul(net.Sqrt(net.Abs(x)), erf_gate)), 0.008, 0),
        (net.Relu(net.BatchNormalization(x, *terms)), 0.02, 10),
        (net.PRelu(x, net.random(4, 1, 1, spread=0.2)), 0.006, 80),
        (net.LayerNormalization(x, net.random(6, 6), net.random(6), axis=2), 0.04, 128),
        (net.Softmax(x, axis=1), 0.003, 0),
        (net.Concat(x, net.rounded(net.Sigmoid(x), 1 / 255, -128), axis=1), 0.007, 140),
        (net.MaxPool(net.Pad(x, [0, 0, 1, 0, 0, 0, 0, 1], 0.3), kernel_shape=[2, 2]), 0.005, 30),
        (net.Resize(x, "", "", [1, 4, 13, 47], mode="linear"), 1 / 128, 120),
        (net.Sub(x, net.rounded(net.Slice(x, [0], [1], [1]), 1 / 128)), 0.016, 128),
    ]
    assert_within_a_step(net, results)


@pytest.mark.parametrize("is_symmetric", [True, False])
def test_layers_run_on_the_fast_kernels(is_symmetric):
    net = Net()
    x = net.rounded(net.input([1, 4, 6, 6]), 1 / 128, 120, "uint8")
    terms = net.random(6), net.random(6), net.random(6), np.abs(net.random(6)) + 0.5
    results = [
        net.Relu(net.BatchNormalization(net.Conv(x, weights(net, 6, 4, 3, 3, is_symmetric=is_symmetric)), *terms)),
        net.Conv(x, weights(net, 4, 1, 3, 3, is_symmetric=is_symmetric), net.random(4), group=4, pads=[1, 0, 0, 1]),
        net.MatMul(net.Flatten(x), net.Transpose(weights(net, 5, 144, is_symmetric=is_symmetric))),
    ]
    plan = assert_within_a_step(net, [(real, 0.03, 128) for real in results])
    assert not [step for step in plan.executables[0].program.steps if step.task.kernel.startswith("layer_")]


def test_the_cast_that_pytorch_writes_after_a_quantiser_costs_nothing():
    net, code = Net(), (0.01, np.uint8(7))
    codes = net.Cast(net.QuantizeLinear(net.input([1, 4]), *code), to=TensorProto.UINT8)
    assert operators(net.build(net.DequantizeLinear(codes, *code))) == ["QUANTIZE", "DEQUANTIZE"]


def test_only_the_step_that_is_kept_is_quantised():
    net = Net()
    steps = net.GRU(net.input([40, 1, 2]), net.random(1, 48, 2), net.random(1, 48, 16), hidden_size=16)
    sequence_bytes = 40 * 16 * 4
    assert planner.plan(net.build(net.rounded(net.Gather(steps, -1), 0.01))).arena_bytes < sequence_bytes


def test_a_bias_that_dwarfs_its_weights_does_not_overflow():
    net = Net()
    x = net.rounded(net.input([1, 8]), 1 / 128)
    tiny = net.DequantizeLinear(np.int8([[127] * 8, [0] * 8, [5, -3] * 4]), np.float32([1e-12, 1, 0.1]), axis=0)
    assert_within_a_step(net, [(net.Gemm(x, tiny, np.float32([1.5, -0.7, 0]), transB=1), 0.02, 128)])


def test_what_has_no_integer_form_is_still_right():
    net = Net(opset=21)
    x = net.rounded(net.input([1, 4, 6, 6]), 1 / 128)
    unrounded = net.Conv(net.Conv(x, weights(net, 4, 4, 1, 1)), net.weights(3, 4, 3, 3))
    by_channel = np.float32([0.01, 0.02, 0.03, 0.04]), np.int8([0, 1, 2, 3])
    outputs = [
        net.rounded(unrounded, 1e-4, 30000, "uint16"),
        net.DequantizeLinear(net.QuantizeLinear(x, *by_channel), *by_channel),
        net.Cast(net.QuantizeLinear(x, 1 / 128, np.uint8(128)), to=TensorProto.FLOAT),
    ]
    assert_matches_onnxruntime(net.build(*outputs), tolerance=2e-4)


def test_dynamically_quantised_layers_round_as_onnxruntime_does_and_keep_int8_weights():
    net = Net()
    gates = [net.rng.integers(-63, 64, (1, depth, 12), np.int8) for depth in (4, 3)]
    code = np.float32([0.02]), np.int8([0])
    operands = net.input([6, 1, 4]), *gates, *[""] * 5, *code, *code
    y = net.DynamicQuantizeLSTM(*operands, hidden_size=3, domain="com.microsoft")
    codes, scale, zero_point = net.DynamicQuantizeLinear(y, outputs=3)
    sums = net.MatMulInteger(codes, net.rng.integers(-63, 64, (3, 5), np.int8), zero_point, np.int8(0))
    model = net.build(net.Mul(net.Cast(sums, to=TensorProto.FLOAT), net.Mul(scale, 0.01)))
    assert_matches_onnxruntime(model)
    graphs = planner.frontends.load_bytes(model).graph.walk()
    layers = [(graph, node) for graph in graphs for node in graph.nodes if node.op == "FULLY_CONNECTED"]
    assert [graph.producer(node.input(1)).input(0).dtype for graph, node in layers] == [DType.INT8] * 3
    assert "CAST" not in operators(model)


@pytest.mark.parametrize("seed", range(20))
def test_the_grid_of_quantised_weights_is_found_and_gives_them_back(seed):
    rng = np.random.default_rng(seed)
    shape, reach = (7, rng.choice([1, 2, 9, 300])), rng.choice([1, 7, 127, 255])
    steps = rng.integers(-reach, reach + 1, shape) * (rng.random(shape) < rng.choice([0.2, 1]))
    scales = (10 ** rng.uniform(-8, 2, (7, 1))).astype(np.float32)
    rows = steps.astype(np.float32) * scales * np.float32(rng.normal())
    grid = find_grid(rows)
    np.testing.assert_allclose(grid.steps * grid.scales[:, None], rows, rtol=0, atol=2e-4 * np.abs(rows).max())
    assert np.abs(grid.steps).max() <= max(reach, 127)
    assert find_grid(rng.normal(size=(3, 40)).astype(np.float32)) is None

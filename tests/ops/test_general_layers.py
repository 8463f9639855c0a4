"""Convolutions, dense layers and matrix products in the forms that the fast int8 kernels leave."""

import numpy as np
import pytest

import planner
from planner.ir.errors import InputError, UnsupportedError
from tests.support import Builder, assert_matches
from tests.support.weighted import lstm, product, svdf, transposed

SIMD_BOARDS = ("host", "cortex-m4", "cortex-m55")


def convolutions(dtype):
    b = Builder(1)
    x = b.input((2, 7, 6, 6), dtype)
    b.conv(x, 21, 3, activation="RELU")
    b.conv(x, 5, (4, 2), stride=(2, 3), activation="RELU6")
    b.conv(x, 4, 3, dilation=(2, 3), per_channel=False)
    b.conv(x, 3, (2, 3), padding="VALID")
    b.conv(x, 2, 2, dilation=9)
    b.depthwise(x, 3, activation="RELU_N1_TO_1")
    b.depthwise(x, (2, 3), stride=2, multiplier=3)
    b.depthwise(b.conv(x, 20), 3, dilation=2)
    b.depthwise(b.input((1, 5, 5, 1), dtype), 3, multiplier=5)
    b.conv(b.input((1, 1, 9, 3), dtype), 4, (1, 3))
    b.depthwise(b.conv(b.input((1, 3, 3, 24), dtype), 75))
    if dtype != "uint8":
        b.conv(x, 10, 3, groups=2)
        b.conv(x, 4, 3, bias=False)
    return b.build()


@pytest.mark.parametrize("board", SIMD_BOARDS)
@pytest.mark.parametrize("dtype", ["float32", "int16", "uint8"])
def test_convolutions(dtype, board):
    assert_matches(convolutions(dtype), "litert" if dtype == "uint8" else "tflm", board, runs=2)


@pytest.mark.parametrize("board", SIMD_BOARDS[1:])
@pytest.mark.parametrize(("compiler", "optimize"), [("gcc", "-O0"), ("clang", "-Os")])
def test_the_assembly_suits_other_builds(compiler, optimize, board):
    b = Builder(11)
    for dtype in ("int8", "int16", "float32"):
        for depth in (4, 8, 15):
            x = b.input((2, depth), dtype)
            b.dense(x, 5) if dtype == "int16" else product(b, x, b.input((5, depth), dtype), adj_y=True)
    b.depthwise(b.input((1, 3, 3, 4), "int16"))
    lstm(b, b.input((1, 2, 5)), 3)
    lstm(b, b.input((1, 2, 5)), 6)
    b.conv(b.input((1, 2, 7, 3), "float32"), 5, 3)
    b.conv(b.input((1, 4, 5, 4), "int16"), 4, 3)
    svdf(b, b.input((1, 5)), 3, 1, 4, "int16")
    assert_matches(b.build(), board=board, runs=1, compiler=compiler, optimize=optimize)


@pytest.mark.parametrize("dtype", ["float32", "int16"])
def test_dense_layers(dtype):
    b = Builder(2)
    x = b.input((2, 5, 11), dtype)
    b.dense(x, 19, keep_dims=True, activation="RELU")
    b.dense(x, 3, bias=False)
    b.dense(x, 6, per_channel=True)
    b.dense(b.conv(b.input((1, 9, 4, 2), dtype), 8, 3), 5)
    plan = assert_matches(b.build())
    assert any(step.task.keeps_scratch for step in plan.executables[0].program.steps)


@pytest.mark.parametrize("arena", [None, 1 << 20])
def test_float_pixels_go_in_tiles_of_every_size(arena):
    b = Builder(13)
    for width in range(4, 9):
        x = b.input((1, 3, width, 6), "float32")
        b.conv(x, 22, 3, activation="RELU")
        b.conv(x, 8, 2, dilation=2, groups=2)
        b.conv(x, 4, (1, 2), stride=2)
    steps = assert_matches(b.build(), board="cortex-m4", runs=1, arena=arena).executables[0].program.steps
    assert any(step.task.params["tile"] > 1 for step in steps)


@pytest.mark.parametrize("arena", [None, 1 << 20])
def test_packed_int16_layers_enter_their_loops_at_every_step(arena):
    b = Builder(15)
    for depth in (4, 8, 12, 16, 20):
        x = b.input((2, 4, 5, depth), "int16")
        b.conv(x, 8, 3, activation="RELU6")
        b.conv(x, 12, 1, stride=(1, 1 + depth // 16))
        b.depthwise(x, (depth // 4, 3), dilation=1 + (depth == 8), activation="RELU_N1_TO_1")
        b.dense(b.input((3, depth), "int16"), 4)
    b.conv(b.input((1, 11, 6, 1), "int16"), 8, (10, 4), stride=2)
    scales = np.outer([1.37, -1.37], 2.0 ** np.arange(-34, -4)).ravel()
    b.conv(b.input((1, 4, 4, 4), "int16", scale=1.0), len(scales), weight_scale=scales, scale=1.0, bias=False)
    steps = assert_matches(b.build(), board="cortex-m4", runs=2, arena=arena).executables[0].program.steps
    assert sum(step.task.kernel == "layer_s16_dsp" for step in steps) >= 20


@pytest.mark.parametrize("dtype", ["float32", "int16"])
def test_small_layers_need_no_scratch_in_the_arena(dtype):
    b = Builder(14)
    b.dense(b.dense(b.input((1, 16), dtype), 16), 16)
    assert assert_matches(b.build()).to_json()["arena_bytes"] == 2 * 16 * np.dtype(dtype).itemsize


def test_uint8_dense_layers_are_within_the_one_step_by_which_litert_rounds_differently():
    b = Builder(3)
    b.dense(b.input((3, 21), "uint8"), 18)
    b.dense(b.conv(b.input((1, 9, 4, 2), "uint8"), 8, 3), 5)
    assert_matches(b.build(), "litert", tolerance=1)


@pytest.mark.parametrize("board", SIMD_BOARDS)
def test_int16_sums_pass_32_bits_and_rescale_at_every_shift(board):
    b = Builder(4)
    x = b.input((1, 1, 1, 1100), "int16", scale=1.0)
    b.conv(x, 5, weights=-128, weight_scale=2.0**-18, scale=1.0)
    b.depthwise(b.reshape(x, (1, 275, 1, 4)), (275, 1), padding="VALID", weights=-128, weight_scale=1e-5, scale=1.0)
    scales = np.outer([1.37, -1.37], 2.0 ** np.arange(-30, 6)).ravel()
    b.conv(b.input((1, 4, 4, 2), "int16", scale=1.0), len(scales), weight_scale=scales, scale=1.0, bias=False)
    image = b.input((1, 4, 4, 2), "int16", scale=1.0)
    shrinking = np.append(scales[np.abs(scales) < 0.2], 1e-20)
    b.conv(image, len(shrinking), weight_scale=shrinking, scale=1.0, bias=False)
    b.conv(b.reshape(x, (1, 1, 4, 275)), 5, weights=-128, weight_scale=2.0**-16, scale=1.0)
    small = (b.rng.integers(-32768, 32767, (1, 4, 4, 2)) >> np.arange(16).reshape(4, 4, 1)).astype(np.int16)
    inputs = [[np.full(x.shape, value, np.int16), small, small] for value in (-32768, 32767)]
    steps = assert_matches(b.build(), board=board, inputs=inputs).executables[0].program.steps
    assert sorted(step.task.kernel == "layer_s16_wide" for step in steps) == [False] * 3 + [True] * 2


@pytest.mark.parametrize("board", SIMD_BOARDS)
def test_int8_sums_rescale_at_every_shift(board):
    """Powers of two make exact ties."""
    b = Builder(12)
    x = b.input((1, 16, 16, 1), scale=1.0, zero_point=0)
    for exponents in (np.arange(-34, -2), np.arange(-5, 3)):
        scales = np.outer([1, 1.37], 2.0**exponents).ravel()
        kernel = b.input((len(scales), 1, 1, 1), scale=scales.tolist(), zero_point=0)
        bias = b.constant(np.minimum(20 / scales, 2**30) * b.rng.choice([-1, 1], len(scales)), "int32", scale=scales)
        b.op("CONV_2D", [x, kernel, bias], b.tensor((1, 16, 16, len(scales)), "int8", 1.0, -3), stride_h=1, stride_w=1)
    assert_matches(b.build(), board=board)


@pytest.mark.parametrize("board", ["host", "cortex-m55"])
def test_an_int32_bias_on_int16_rescales_in_32_bits(board):
    b = Builder(5)
    x = b.input((1, 6, 6, 4), "int16", scale=1e-3)
    bias = b.constant(b.rng.integers(-9999, 9999, 8), "int32", scale=1e-5)
    weights = b.constant(b.rng.integers(-127, 128, (8, 1, 1, 4)), "int8", scale=1e-2)
    b.op("CONV_2D", [x, weights, bias], b.tensor((1, 6, 6, 8), "int16", 3e-3), stride_h=1, stride_w=1)
    matrix = b.constant(b.rng.integers(-127, 128, (8, 4)), "int8", scale=1e-2)
    b.op("FULLY_CONNECTED", [x, matrix, bias], b.tensor((36, 8), "int16", 3e-3))
    assert_matches(b.build(), board=board)


@pytest.mark.parametrize("dtype", ["int8", "float32"])
def test_weights_computed_at_run_time(dtype):
    b = Builder(6)
    x = b.input((1, 5, 4, 6), dtype)
    scale = x.scale and 0.5

    def layer(op, weight_shape, shape, **options):
        b.op(op, [x, b.input(weight_shape, dtype, zero_point=0)], b.tensor(shape, dtype, scale), **options)

    layer("CONV_2D", (7, 3, 3, 6), (1, 5, 4, 7), stride_h=1, stride_w=1)
    layer("DEPTHWISE_CONV_2D", (1, 3, 3, 6), (1, 5, 4, 6), stride_h=1, stride_w=1, depth_multiplier=1)
    layer("FULLY_CONNECTED", (9, 6), (20, 9))
    assert_matches(b.build())


@pytest.mark.parametrize("dtype", ["int8", "int16", "float32"])
def test_transposed_convolutions(dtype):
    b = Builder(7)
    x = b.input((2, 4, 3, 5), dtype)
    for size, stride in [((2, 2), (2, 2)), ((3, 3), (2, 2)), ((4, 5), (2, 3)), ((3, 3), (1, 1)), ((1, 2), (3, 3))]:
        transposed(b, x, 6, size, stride)
        transposed(b, x, 3, size, stride, "VALID", bias=False)
    transposed(b, x, 18, (3, 3), (2, 2), trim=1, activation="RELU")
    transposed(b, b.input((1, 1, 7, 4), dtype), 4, (1, 4), (1, 2))
    assert_matches(b.build())


def test_a_transposed_convolution_streams():
    b = Builder(8)
    wide = transposed(b, b.input((1, 32, 32, 2)), 16, (3, 3), (2, 2))
    b.conv(wide, 1, 3, stride=2)
    assert assert_matches(b.build()).to_json()["arena_bytes"] < np.prod(wide.shape) / 8


@pytest.mark.parametrize(
    ("dtype", "board"), [("int16", "host"), ("float32", "host"), *(("int8", b) for b in SIMD_BOARDS)]
)
def test_matrix_products(dtype, board):
    b = Builder(9)
    x = b.input((2, 3, 5, 11), dtype)
    product(b, x, b.input((2, 3, 11, 18), dtype))
    product(b, x, x, adj_y=True)
    product(b, x, b.input((2, 3, 5, 2), dtype), adj_x=True)
    product(b, x, b.input((11, 4), dtype))
    product(b, x, b.input((3, 11, 4), dtype))
    product(b, b.input((2, 1, 4, 5), dtype), x)
    values = b.rng.uniform(-99, 99, (3, 11, 6))
    product(b, x, b.constant(values, dtype, scale=x.scale, zero_point=5 * (dtype == "int8")))
    assert_matches(b.build(), board=board, runs=2)


def test_multipliers_are_derived_in_float64():
    """Sums around a rounding tie, which the product of the scales in float32 would move."""
    b = Builder(10)
    scale, weight_scale, out_scale = (float(np.float32(value)) for value in (0.0163, 0.0127, 2000.7))
    tie = int(100.5 * out_scale / scale / weight_scale)
    bias = b.constant(np.arange(tie - 200, tie + 200), "int32", scale=scale * weight_scale)
    x, weights = b.input((1, 1), scale=scale, zero_point=0), b.input((400, 1), scale=weight_scale, zero_point=0)
    b.op("FULLY_CONNECTED", [x, weights, bias], b.tensor((1, 400), scale=out_scale))
    assert_matches(b.build(), inputs=[[np.zeros(tensor.shape, np.int8) for tensor in (x, weights)]])


def hybrid(b):
    weights = b.input((3, 4), "int8", zero_point=0)
    b.op("FULLY_CONNECTED", [b.input((1, 4), "float32"), weights, None], (1, 3))


def transposed_to(shape, stride=2):
    def build(b):
        x, weights = b.input((1, 3, 3, 2), "float32"), np.ones((4, 2, 2, 2), np.float32)
        b.op("TRANSPOSE_CONV", [shape or b.input((4,), "int32"), weights, x], b.like(x), stride_h=stride, stride_w=2)

    return build


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (hybrid, UnsupportedError, "dynamic-range"),
        (lambda b: [hybrid(b) for _ in range(9)], UnsupportedError, "^[^;]*operator 0[^;]*, and 8 more like it$"),
        (lambda b: b.conv(b.input((1, 2, 2, 2), "int16", zero_point=3), 2), UnsupportedError, "zero point"),
        (
            lambda b: transposed(b, b.input((1, 2, 1, 20000)), 1, (1, 2), (1, 30000), "VALID"),
            UnsupportedError,
            "stride",
        ),
        (lambda b: b.conv(b.input((1, 2, 2, 2), "int16"), 2, weight_scale=1e9), UnsupportedError, "scales"),
        (lambda b: product(b, b.input((2, 3)), b.input((4, 2))), InputError, "cannot multiply"),
        (lambda b: product(b, b.input((2, 3), scale=None), b.input((3, 2))), InputError, "quantisation scale"),
        (lambda b: product(b, b.input((2, 3), "int32"), b.input((3, 2), "int32")), UnsupportedError, "int32"),
        (transposed_to([1, 6, 6, 5]), InputError, "cannot make the shape"),
        (transposed_to([1, 6, 6, 4], stride=0), InputError, "positive"),
        (transposed_to(None), InputError, "dynamic"),
    ],
)
def test_refusals(build, error, message):
    b = Builder()
    build(b)
    with pytest.raises(error, match=message):
        planner.plan(b.build())

"""Weights stay as compact in flash as they came, and every layer gives what its expanded form gives."""

import numpy as np
import pytest

import planner
from planner.frontends import load_bytes
from planner.ir.errors import InputError, UnsupportedError
from planner.kernels.compact.formats import Kind
from planner.kernels.compact.scratch import INNER_CALL_BYTES, OPERAND_BYTES
from planner.ops.weighted.compact import in_reals, is_stepped
from targets.declarations import constants, resolve
from tests.support import Builder, assert_matches, assert_same, random_inputs, run_litert, run_plan, run_tflm, weighted
from tests.support.compact import FLOAT_FORMS, INT8_FORMS, builder, decode, network

ROUNDED = 2e-4
"""Of the largest value, for a few layers that round their inputs to 16 bits."""
BYTES_PER_WEIGHT = {"float16": 2, "sparse16": 1, "sparse32": 1.8, "clustered": 0.85, "int4": 0.5, "coded": 0.7}
BYTES_PER_WEIGHT |= {"coded_rows": 0.4, "pruned": 0.6}


def kernels(plan):
    return [step.task.kernel for step in plan.executables[0].program.steps]


def assert_hybrid_matches(make, board="host"):
    """The judge is the same random model, with its weights behind DEQUANTIZE."""
    model = make("hybrid")
    plan, inputs = planner.plan(model, cpu="generic" if board == "host" else board), random_inputs(model, 4)
    assert_same(run_plan(plan, inputs, board).outputs, run_litert(make("dequantized"), inputs), ROUNDED)
    return plan


@pytest.mark.parametrize("form", [*FLOAT_FORMS[1:], *INT8_FORMS])
def test_each_form_is_unpacked_a_block_at_a_time(form):
    model = network(form)
    is_coded = form in ("sparse32", "clustered", "coded", "coded_rows", "pruned")
    plan = assert_matches(model, "tflm" if is_coded or form == "int4" else "litert")
    assert sum(kernel in ("unpack", "nibbles") for kernel in kernels(plan)) >= 2
    weights = 94 * 24 + 94 * 25 + 18 * 6 * 94 + 37 * 20 * 18
    for_channels = 36 * (94 + 94 + 18 + 37)
    assert plan.summary.flash["weights"] < BYTES_PER_WEIGHT.get(form, 1) * weights * 1.06 + for_channels
    largest_layer_bytes = 37 * 20 * 18 * (4 if form in FLOAT_FORMS else 1)
    assert plan.summary.arena_bytes < 0.8 * largest_layer_bytes


@pytest.mark.parametrize("board", ["cortex-m0plus", "cortex-m4", "cortex-m55"])
@pytest.mark.parametrize(("form", "judge"), [("int4", "tflm"), ("sparse16", "litert")])
def test_each_processors_own_kernels_run_on_unpacked_blocks(form, judge, board):
    assert "unpack" in kernels(assert_matches(network(form, 1), judge, board, runs=1))


@pytest.mark.parametrize("board", ["host", "cortex-m0plus", "cortex-m4", "cortex-m55"])
def test_dense_layers_of_four_bits_need_no_scratch(board):
    b = builder("int4")
    y = b.dense(b.dense(b.input((1, 163)), 50, activation="RELU"), 61)
    plan = assert_matches(b.build(y), board=board)
    assert kernels(plan) == ["nibbles", "nibbles"]
    assert plan.summary.arena_bytes == 163 + 50


def test_a_dense_layer_of_four_bits_sums_its_input_as_rows_arrive():
    b = builder("int4")
    model = b.build(b.dense(b.op("RELU", [b.input((1, 20, 5, 9))]), 10))
    plan = assert_matches(model, feed_rows=True)
    assert "nibbles" in kernels(plan)
    assert plan.summary.arena_bytes < 3 * 5 * 9


def test_a_budget_unpacks_four_bits_for_many_pixels():
    b = builder("int4")
    model = b.build(b.conv(b.input((1, 4, 12, 64)), 62))
    lean, ample = (assert_matches(model, cpu="generic", arena=arena) for arena in (None, "64k"))
    assert (kernels(lean), kernels(ample)) == (["nibbles"], ["unpack"])
    assert ample.summary.cycles < lean.summary.cycles


@pytest.mark.parametrize("value", [-128, 127])
def test_the_largest_products_of_four_bits_keep_to_their_halves(value):
    b, depth = Builder(), 255
    values = b.rng.integers(-8, 8, (40, depth))
    values[:8] = [[7], [7], [-8], [7], [7], [-8], [-8], [-8]]
    weights = b.constant(values, "int4", scale=0.01)
    x = b.input((1, depth), scale=0.01, zero_point=0)
    model = b.build(b.op("FULLY_CONNECTED", [x, weights, None], b.tensor((1, 40), scale=0.25)))
    assert kernels(assert_matches(model, inputs=[[np.full((1, depth), value, np.int8)]])) == ["nibbles"]


def test_a_tight_budget_packs_int8_weights_of_few_values():
    b = Builder()
    model = b.build(b.dense(b.input((1, 200)), 96, weights=b.rng.choice([-90, -13, 0, 71], (96, 200))))
    plain = planner.plan(model)
    budget_bytes = sum(plain.summary.flash.values()) - 96 * 200 // 2
    packed = assert_matches(model, flash=budget_bytes)
    assert ("unpack" in kernels(plain), kernels(packed), packed.summary.fits) == (False, ["unpack"], True)


def test_wide_bands_unpack_less_often():
    b = builder("float16")
    model = b.build(b.conv(b.conv(b.input((1, 40, 2, 8), "float32"), 96), 8, 3))
    ample = assert_matches(model, "litert", arena="1m")
    assert ample.summary.cycles < 0.8 * planner.plan(model).summary.cycles


def test_subnormal_and_signed_zero_halves_keep_their_bits():
    b = builder("float16")
    halves = np.arange(0, 1 << 16, 16, dtype=np.uint16).view(np.float16)
    halves = np.append(halves[np.isfinite(halves)], np.uint16([1, 0x83FF, 0x7BFF]).view(np.float16)).reshape(-1, 1)
    reals = b.op("DEQUANTIZE", [halves], b.tensor(halves.shape, "float32"))
    model = b.build(b.op("FULLY_CONNECTED", [b.input((1, 1), "float32"), reals, None], (1, len(halves))))
    plan = planner.plan(model)
    assert kernels(plan) == ["unpack"]
    [[result]] = run_plan(plan, [[np.ones((1, 1), np.float32)]]).outputs
    np.testing.assert_array_equal(result.ravel(), halves.ravel().astype(np.float32))


def test_recurrent_transposed_and_covering_layers_are_packed_too():
    b = builder("float16")
    b.lstm(b.input((1, 3, 9), "float32"), 12)
    b.conv(b.input((1, 6, 2, 20), "float32"), 9, (6, 2), padding="VALID")
    x = b.input((1, 3, 4, 10), "float32")
    b.op("TRANSPOSE_CONV", [[1, 6, 8, 21], b.float_weights((21, 3, 3, 10), 0, 0.1), x], b.like(x, (1, 6, 8, 21)),
         stride_h=2, stride_w=2, padding="SAME")  # fmt: skip
    weighted.product(b, b.input((2, 3, 40), "float32"), b.float_weights((40, 50), 1, 0.1))
    b.form = "int4"
    b.conv(b.input((1, 12, 2, 20)), 24, (12, 2), padding="VALID")
    assert kernels(assert_matches(b.build(), "litert", tolerance=None)).count("unpack") == 5


@pytest.mark.parametrize("board", ["host", "cortex-m4", "cortex-m55"])
def test_a_dynamic_range_network_keeps_int8_weights_and_streams(board):
    plan = assert_hybrid_matches(network, board)
    assert kernels(plan).count("hybrid") >= 3
    assert plan.summary.flash["weights"] < 1.02 * len(network("hybrid"))
    assert plan.summary.cycles < planner.plan(network("float16"), cpu=plan.summary.options.cpu.name).summary.cycles


def test_dynamic_range_recurrent_layers_and_products():
    def make(form):
        b = builder(form)
        b.lstm(b.input((2, 5, 7), "float32"), 13, cell_clip=1.0)
        b.lstm(b.input((4, 3, 9), "float32"), 6, time_major=True)
        b.svdf(b.input((2, 11), "float32"), 7, 2, 3)
        for adj_x, adj_y, outer in [(False, False, ()), (True, True, (2, 1)), (False, True, (1,))]:
            x = b.input((3, 9, 5) if adj_x else (3, 5, 9), "float32")
            right = b.float_weights((*outer, *((6, 9) if adj_y else (9, 6))), 0, 0.3, per_channel=False)
            weighted.product(b, x, right, adj_x, adj_y)
        b.conv(b.input((2, 5, 6, 4), "float32"), 9, 3, stride=2, activation="RELU")
        return b.build()

    plan = assert_hybrid_matches(make)
    assert [kernels(plan).count(name) for name in ("hybrid", "hybrid_lstm", "hybrid_svdf")] == [4, 2, 1]


@pytest.mark.parametrize("magnitude", [0, 1e-25, 1, 1e30])
def test_no_sum_overflows_on_the_worst_vector(magnitude):
    b, depth = builder("hybrid"), 5000
    weights = b.constant(np.full((3, depth), -128), "int8", scale=0.5)
    model = b.build(b.op("FULLY_CONNECTED", [b.input((1, depth), "float32"), weights, None], (1, 3)))
    assert_matches(model, lambda x: [np.full(3, -64 * depth * x[0, 0])], inputs=[[np.full((1, depth), magnitude, "f")]])


def test_a_channel_whose_scale_is_zero_keeps_its_bias():
    b = builder("hybrid")
    stored = b.constant(b.rng.integers(-127, 128, (4, 80)), "int8", scale=[0.01, 0, -0.02, 0.03])
    reals = b.op("DEQUANTIZE", [stored], b.tensor(stored.shape, "float32"))
    model = b.build(b.op("FULLY_CONNECTED", [b.input((1, 80), "float32"), reals, [1.0, 2, 3, 4]], (1, 4)))
    [weights] = filter(is_stepped, load_bytes(model).graph.tensors)
    assert_matches(model, lambda x: [x @ in_reals(weights).data.T + np.float32([1, 2, 3, 4])])


def test_an_embedding_is_dequantised_after_its_rows_are_picked():
    b = builder("dequantized")
    table = b.float_weights((500, 8), 0, 1, per_channel=False)
    model = b.build(b.op("GATHER", [table, b.input((3,), "int32")], (3, 8)))
    plan = assert_matches(model, "litert", inputs=[[np.int32([499, 0, 7])]])
    assert plan.summary.flash["weights"] <= 500 * 8 + 1024


@pytest.mark.parametrize(
    ("byte", "value", "error", "words"),
    [
        (0, 1, UnsupportedError, "by method 1"),
        (4, 2, UnsupportedError, "version 2"),
        (5, 0, InputError, "too few coded bytes"),
        (5, 7, InputError, "too few coded bytes"),
        (5, 3, InputError, "an index past its table"),
    ],
)
def test_coded_weights_that_cannot_be_read_are_refused(byte, value, error, words):
    b = builder("coded")
    weights = decode(b, b.rng.integers(0, 4, (8, 8)).astype("float32"), b.tensor((8, 8), "float32"), bits=2)
    b.model.buffers[-1].data = np.where(np.arange(32) == byte, value, b.model.buffers[-1].data).astype(np.uint8)
    model = b.build(b.op("FULLY_CONNECTED", [b.input((1, 8), "float32"), weights, None], (1, 8)))
    with pytest.raises(error, match=words):
        planner.plan(model)


def test_the_compiler_and_the_runtime_agree_on_their_numbers():
    assert {kind.name: constants()[f"AP_{kind.name}"] for kind in Kind} == Kind.__members__
    assert (constants()["AP_INNER_CALL_BYTES"], 4 * len(resolve("ap_operand"))) == (INNER_CALL_BYTES, OPERAND_BYTES)


@pytest.mark.parametrize("form", ["hybrid", "dequantized", "float16", "sparse16"])
def test_a_file_for_tflite_micro_keeps_its_weights_small(form):
    def make(form):
        b = builder(form)
        image = b.pool(b.input((1, 128, 96, 8), "float32"), size=32)
        return b.build(b.conv(b.conv(b.conv(image, 96, 3), 96), 96))

    model = make(form)
    plan = planner.plan(model, target="tflite", cpu="host")
    file, inputs = plan.files("net")["net.tflite"], random_inputs(model, 1)
    assert len(file) < len(model) * (0.6 if form == "sparse16" else 1) + 6000
    assert plan.summary.arena_bytes < 1.05 * 128 * 96 * 8 * 4
    expected = run_litert(make("dequantized") if form == "hybrid" else model, inputs)
    assert_same(run_tflm(file, inputs, plan.summary.arena_bytes), expected)


def test_a_file_expands_its_weights_only_if_the_arena_needs_it():
    b = builder("dequantized")
    model = b.build(b.dense(b.input((1, 64), "float32"), 64))
    ample, tight = (planner.plan(model, target="tflite", cpu="host", arena=size) for size in ("64k", "4k"))
    assert tight.summary.fits
    assert ample.summary.flash["model"] < 64 * 64 * 2 < tight.summary.flash["model"]


@pytest.mark.parametrize("form", ["coded", "pruned"])
def test_the_arena_for_tflite_micro_has_room_for_its_decoders(form):
    model = network(form)
    plan, inputs = planner.plan(model, target="tflite", cpu="host"), random_inputs(model, 1)
    assert_same(run_tflm(plan.files("net")["net.tflite"], inputs, plan.summary.arena_bytes), run_tflm(model, inputs))


@pytest.mark.parametrize("form", ["hybrid", "sparse16", "coded"])
def test_the_check_has_tflite_micro_judge_every_layer(form):
    [check] = planner.plan(network(form)).check()
    assert (check.reference, check.tensors >= 2) == ("TFLite Micro", True)

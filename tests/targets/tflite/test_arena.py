"""The tflite target, judged by the TFLite Micro wheel in an arena of exactly the stated size."""

import numpy as np
import pytest

import planner
from planner.frontends import load_bytes
from planner.ir.errors import InputError, UnsupportedError
from tests.support import Builder, assert_same, check_plan, random_inputs, run_litert, run_tflm
from tests.support.judges import head_and_tail
from tests.support.planned_files import assert_runs, inverted_residuals, macs_of, planned
from tests.support.project import EXAMPLES
from tests.support.random_graphs import random_graph
from tests.support.tflm_cases import LAYERS, model_of


def operators(file):
    return [node.op for node in load_bytes(file).graph.nodes]


def test_bands_halve_the_arena_within_the_work_allowed():
    model = inverted_residuals()
    plan, file = assert_runs(model)
    assert plan.arena_bytes * 2 < sum(head_and_tail(model))
    assert 0 < plan.summary.extra_work == pytest.approx(macs_of(file) / macs_of(model) - 1)
    assert plan.summary.extra_work <= 0.25
    assert sum(plan.summary.composition.values()) == plan.arena_bytes == sum(head_and_tail(file))
    inputs = random_inputs(model, 1)
    assert_same(run_litert(file, inputs), run_litert(model, inputs))


def test_a_budget_adds_no_more_work_than_it_needs():
    model = inverted_residuals()
    least, untouched = planned(model)[0], sum(head_and_tail(model))
    roomy, file = planned(model, arena=untouched)
    assert roomy.summary.extra_work == 0 and "SLICE" not in operators(file)
    between, _ = assert_runs(model, arena=(untouched + 3 * least.arena_bytes) // 4)
    assert 0 < between.summary.extra_work < least.summary.extra_work
    assert roomy.summary.min_arena_bytes == between.summary.min_arena_bytes == least.arena_bytes
    assert planned(model, arena=least.arena_bytes)[0].fits
    over = planner.plan(model, target="tflite", cpu="host", arena=least.arena_bytes // 2)
    assert not over.fits and over.summary.hints and over.arena_bytes == least.arena_bytes


@pytest.mark.parametrize("options", [{}, {"arena": "100k"}, {"keep_inputs": True}, {"cpu": "cortex-m55"}], ids=str)
def test_planning_a_planned_file_changes_nothing(options):
    first, file = planned(inverted_residuals(), **options)
    second, again = planned(file, **options)
    assert again == file and second.to_json() == first.to_json()


def test_planning_for_another_processor_adds_no_second_share_of_work():
    model = inverted_residuals()
    file = planned(model, cpu="cortex-m4")[1]
    plan, again = assert_runs(file)
    assert plan.arena_bytes <= sum(head_and_tail(file))
    assert plan.summary.extra_work == pytest.approx(macs_of(again) / macs_of(model) - 1)
    assert again.count(b"OfflineMemoryAllocation") == 1


def test_a_file_in_bands_cannot_be_resized_but_the_original_can():
    model, shapes = inverted_residuals(), [(None, (1, 80, 80, 3))]
    with pytest.raises(InputError, match="already cut into bands"):
        planned(planned(model)[1], input_shapes=shapes)
    plan, file = planned(model, input_shapes=shapes)
    inputs = random_inputs(file, 1)
    assert_same(run_tflm(file, inputs, plan.arena_bytes), run_tflm(inverted_residuals(80), inputs))


def test_kept_inputs_are_safe_from_tensors_and_scratch():
    b = Builder()
    x = b.input((1, 8, 8, 16))
    y = b.op("MEAN", [b.op("RELU", [b.op("RELU", [x])]), [1]], (1, 8, 16))
    plan, _ = assert_runs(b.build(y), keep_inputs=True)
    kept = range(plan.summary.inputs[0].offset, plan.summary.inputs[0].offset + 1024)
    others = [(b["offset"], b["size"]) for b in plan.to_json()["buffers"] if b["offset"] != kept.start]
    assert len(others) == len(plan.to_json()["buffers"]) - 1 >= 4
    assert all(start >= kept.stop or start + size <= kept.start for start, size in others)


@pytest.mark.parametrize("dtype", ["int8", "int16", "float32"])
def test_elementwise_operators_work_in_place(dtype):
    b = Builder()
    x = b.input((1, 1001), dtype, zero_point=0)
    small = b.constant(np.ones(1), dtype, scale=x.scale)
    for op in ("ADD", "SUB", "MUL"):
        x = b.op(op, [small, b.op(op, [x, x])], x.shape)
    x = b.op("LEAKY_RELU", [b.reshape(b.op("RELU6", [x]), (1001,))], alpha=0.25)
    plan, _ = assert_runs(b.build(x))
    assert plan.summary.placement.height < 1001 * np.dtype(dtype).itemsize + 16


def test_bytes_with_a_later_reader_are_not_overwritten():
    b = Builder()
    x = b.input((1, 4, 64))
    top, flat = b.op("SLICE", [x, [0, 0, 0], [1, 2, 64]], (1, 2, 64)), b.reshape(x, (256,))
    twice = b.op("CONCATENATION", [top, b.op("RELU", [top]), top], (1, 6, 64), axis=1)
    wide = b.op("QUANTIZE", [b.op("RELU", [flat])], b.tensor((256,), "int16", 0.001))
    assert_runs(b.build(b.op("RELU", [twice]), wide, top))


@pytest.mark.parametrize(
    "name",
    [
        "IF",
        "WHILE",
        "SVDF",
        "MEAN",
        "TRANSPOSE_CONV",
        "CONV_2D int4",
        "BATCH_MATMUL",
        "UNIDIRECTIONAL_SEQUENCE_LSTM int8",
    ],
)
def test_never_worse_than_the_file_that_came_in(name):
    model = model_of(name, 3)
    _, file = assert_runs(model)
    assert sum(head_and_tail(file)) <= sum(head_and_tail(model))


def test_state_in_a_branch_survives():
    b = Builder()
    branch = b.subgraph()
    LAYERS["SVDF"](branch)
    x = b.input((2, 8), scale=0.05, zero_point=0)
    branch.graph.outputs = branch.graph.operators[0].outputs
    choice = dict.fromkeys(("then_subgraph_index", "else_subgraph_index"), branch.index)
    assert_runs(b.build(b.op("IF", [b.input([1], "bool"), x], b.like(x, (2, 6)), **choice)))


def test_shape_computations_and_needless_pads_go():
    b = Builder()
    x = b.input((1, 6, 6, 4))
    padded = b.op("PAD", [b.op("PAD", [x, [[0, 0]] * 4]), [[0, 0], [1, 1], [1, 1], [0, 0]]], (1, 8, 8, 4))
    y = b.conv(padded, 4, 3, padding="VALID")
    shape = b.op("SHAPE", [y], b.tensor([4], "int32"), out_type="INT32")
    _, file = assert_runs(b.build(b.op("RESHAPE", [y, shape])))
    assert operators(file) == ["CONV_2D", "RESHAPE"]


def test_one_dimensional_convolutions_are_cut_too():
    b = Builder()
    x = b.reshape(b.conv(b.reshape(b.input((1, 1024, 2)), (1, 1, 1024, 2)), 32, (1, 5)), (1, 1024, 32))
    padded = b.reshape(b.op("PAD", [x, [[0, 0], [2, 0], [0, 0]]], (1, 1026, 32)), (1, 1, 1026, 32))
    y = b.add(x, b.reshape(b.conv(padded, 32, (1, 3), padding="VALID"), (1, 1024, 32)))
    model = b.build(b.pool(b.reshape(y, (1, 1, 1024, 32)), size=(1, 8)))
    assert assert_runs(model)[0].arena_bytes * 3 < sum(head_and_tail(model))


def test_long_and_partly_empty_concatenations_are_repaired():
    b = Builder()
    x = b.input((2, 3), "float32")
    empty = b.op("SLICE", [x, [0, 0], [2, 0]], (2, 0))
    parts = [b.op("ADD", [x, [float(i)]]) for i in range(23)]
    assert_runs(b.build(b.op("CONCATENATION", [empty, *parts], (2, 69), axis=-1)), judge=run_litert)


def test_what_tflite_micro_lacks_is_named():
    b = Builder()
    b.op("TILE", [b.conv(b.input((1, 4, 4, 2), "uint8"), 2), [1, 2, 1, 1]], (1, 8, 4, 2))
    b.op("FLOOR_DIV", [b.input((4,), "int32"), [3]])
    with pytest.raises(UnsupportedError, match=r"CONV_2D on uint8.*TILE.*FLOOR_DIV on int32"):
        planned(b.build())


def test_forms_that_tflite_micro_lacks_are_named():
    b = Builder()
    LAYERS["UNIDIRECTIONAL_SEQUENCE_LSTM"](b)
    b.graph.operators[0].inputs[9:12] = [b.constant(np.ones(10, np.float32)).index] * 3
    b.op("QUANTIZE", [b.input((4,), "uint8")])
    with pytest.raises(UnsupportedError, match=r"LSTM in any form but.*QUANTIZE from uint8 to uint8"):
        planned(b.build())


def test_custom_operators_are_said_to_be_unknown_and_take_a_figure():
    b = Builder()
    b.custom("Mine", [b.input((1, 64))])
    bare, given = planned(b.build())[0], planned(b.build(), custom_op_bytes=1000)[0]
    assert given.arena_bytes == bare.arena_bytes + 1008
    assert any("--custom-op-bytes" in note for note in bare.summary.notes)
    assert any("'Mine'" in note for note in given.summary.notes)


def test_the_wheel_has_no_cmsis_nn():
    with pytest.raises(InputError, match="reference"):
        planned(model_of("RELU"), kernels="cmsis-nn")


@pytest.mark.parametrize("seed", range(10))
def test_random_graphs_keep_their_bytes(seed):
    assert_runs(random_graph(seed), effort=0.1)


def test_a_recipe_is_cooked_into_a_model_that_runs():
    recipe = (EXAMPLES / "keyword.recipe").read_bytes()
    _, file = assert_runs(recipe, judge=lambda _, inputs: run_tflm(planned(recipe, arena="1m")[1], inputs))
    check_plan(planner.plan(recipe), file, runs=1)

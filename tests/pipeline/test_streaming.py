"""What sharing and streaming must achieve on small graphs whose best plan can be worked out on paper."""

import pytest

import planner
from tests.support import Builder, assert_matches
from tests.support.judges import head_and_tail


def resident(plan, tensor):
    return next(use.resident_bytes for use in plan.summary.tensors if use.tensor.index == tensor.index)


def test_reshapes_cost_no_bytes_and_no_steps():
    b = Builder()
    plan = planner.plan(b.build(b.reshape(b.reshape(b.input((2, 3, 4)), (6, -1)), (24,))))
    assert (plan.arena_bytes, plan.summary.steps, plan.summary.cycles) == (24, (), 0)


def test_producers_write_straight_into_an_outer_concatenation():
    b = Builder()
    x = b.input((1, 4, 4, 2))
    parts = [b.conv(x, 3, scale=0.05, zero_point=1) for _ in range(2)]
    plan = assert_matches(b.build(b.op("CONCATENATION", parts, (1, 8, 4, 3), axis=1)))
    assert [step.op for step in plan.summary.steps] == ["CONV_2D", "CONV_2D"]


@pytest.mark.parametrize(("keep_inputs", "tensors"), [(False, 2), (True, 3)])
def test_elementwise_operators_run_in_place_unless_the_input_is_kept(keep_inputs, tensors):
    b = Builder()
    x, y = b.input((1, 8, 8, 4)), b.input((1, 8, 8, 4))
    plan = assert_matches(b.build(b.add(b.add(x, y), y, op="MUL")), keep_inputs=keep_inputs)
    assert plan.arena_bytes == tensors * 256


def test_an_output_is_not_overwritten_in_place():
    b = Builder()
    x = b.input((1, 8, 8, 4))
    first = b.add(x, x)
    assert assert_matches(b.build(first, b.add(first, first, op="MUL"))).arena_bytes == 2 * 256


def test_a_tensor_inside_a_group_keeps_only_its_window():
    b = Builder()
    wide = b.conv(b.input((1, 40, 8, 1)), 32, 3)
    plan = assert_matches(b.build(b.conv(wide, 1, 3)))
    assert resident(plan, wide) == 3 * 8 * 32
    assert plan.arena_bytes < 5 * 8 * 32


def test_a_one_row_tensor_streams_along_its_width():
    b = Builder()
    wide = b.conv(b.input((1, 1, 100, 1)), 32, (1, 3))
    assert resident(assert_matches(b.build(b.conv(wide, 1, (1, 5)))), wide) <= 6 * 32


@pytest.mark.parametrize("pooled", [True, False])
def test_a_head_accumulates_as_rows_arrive(pooled):
    b = Builder()
    wide = b.conv(b.input((1, 20, 8, 1)), 16)
    plan = assert_matches(b.build(b.dense(b.pool(wide, "AVERAGE", (20, 8)) if pooled else wide, 4)))
    assert plan.arena_bytes < 20 * 8 + 2 * 8 * 16, "the input, and under two rows of the convolution"


def test_a_fed_input_is_never_whole():
    b = Builder()
    x = b.input((1, 60, 16, 3))
    plan = assert_matches(b.build(b.dense(b.conv(x, 4, 3, stride=2), 3)), feed_rows=True)
    assert resident(plan, x) <= 4 * 16 * 3
    assert plan.to_json()["inputs"][0]["size_bytes"] == 60 * 16 * 3 > 5 * plan.arena_bytes


def test_spare_memory_buys_speed():
    b = Builder()
    model = b.build(b.conv(b.depthwise(b.conv(b.input((1, 30, 3, 2)), 16, 3)), 2))
    smallest = planner.plan(model, cpu="cortex-m4")
    roomy = planner.plan(model, cpu="cortex-m4", arena="1m")
    assert roomy.summary.cycles < 0.95 * smallest.summary.cycles
    assert roomy.summary.min_arena_bytes == smallest.arena_bytes


def test_the_bound_can_be_recomputed_from_the_json():
    b = Builder()
    report = planner.plan(b.build(b.conv(b.depthwise(b.conv(b.input((1, 12, 9, 3)), 8, 3)), 3, 3))).to_json()
    buffers = report["buffers"]

    def live_bytes(time):
        total = sum(part["size"] for each in buffers for part in each["parts"] if part["lower"] <= time < part["upper"])
        for each in buffers:
            for overlap in each["overlaps"]:
                writer, reader = (
                    each["parts"][overlap["part"]],
                    buffers[overlap["reader"]]["parts"][overlap["reader_part"]],
                )
                total -= (writer["lower"] == time) * min(writer["size"] - overlap["distance"], reader["size"])
        return total

    assert max(map(live_bytes, range(max(each["upper"] for each in buffers)))) <= report["lower_bound_bytes"]
    assert report["lower_bound_bytes"] <= report["arena_bytes"] == sum(report["composition"].values())


def test_a_flat_input_is_quantised_where_it_lies_though_it_is_then_read_by_rows():
    b = Builder()
    flat = b.op("QUANTIZE", [b.input((1, 490), "float32")], b.tensor((1, 490), "int8", 0.01, 0))
    plan = assert_matches(b.build(b.dense(b.conv(b.reshape(flat, (1, 49, 10, 1)), 4, 3), 4)))
    assert plan.arena_bytes == 490 * 4


@pytest.mark.parametrize(
    ("dtype", "layers"),
    [
        ("int8", lambda b, x: b.dense(b.dense(b.reshape(x, (1, 200)), 32), 3)),
        ("int8", lambda b, x: b.conv(x, 16, 5, padding="VALID")),
        ("int16", lambda b, x: b.dense(b.dense(x, 16), 16)),
        ("float32", lambda b, x: b.dense(b.dense(x, 16), 16)),
        ("float32", lambda b, x: b.conv(x, 16, 5, padding="VALID")),
    ],
)
def test_a_small_model_needs_no_more_than_on_tflite_micro(dtype, layers):
    b = Builder()
    model = b.build(layers(b, b.input((1, 5, 5, 8), dtype)))
    assert assert_matches(model, runs=1).arena_bytes <= head_and_tail(model)[0]


def test_a_pointwise_layer_replaces_each_step_of_a_sequence():
    b = Builder()
    model = b.build(b.conv(b.conv(b.input((1, 9, 1, 48)), 48), 48))
    assert assert_matches(model, runs=2).arena_bytes == 9 * 48

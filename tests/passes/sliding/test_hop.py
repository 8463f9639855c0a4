"""`--hop` gives, on every hop, the bytes that TFLite Micro gives for the whole window."""

import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import planner
from planner.frontends import load_bytes
from planner.ir.errors import InputError, VerificationError
from planner.verify import verify_histories
from tests.support import BOARDS, Builder, moves, random_inputs, run_plan, run_tflm, stateful
from tests.support.matching import assert_same
from tests.support.project import EXAMPLES
from tests.support.random_graphs import random_graph

AMPLE = "1m"


def assert_slides(model, hop, board="host", time_axis=1, **options):
    window = load_bytes(model).graph.inputs[0]
    rows, samples = window.shape[time_axis], random_inputs(model, 4)
    zeros = np.full(window.shape, window.zero_point, window.dtype.numpy)
    stream = np.concatenate([zeros, *(inputs[0] for inputs in samples)], time_axis)
    ends = range(rows + hop, max(3 * rows, rows + 2 * hop) + 1, hop)

    def latest(length):
        parts = (np.take(stream, range(end - length, end), time_axis, mode="wrap") for end in ends)
        return [[part, *samples[number % 4][1:]] for number, part in enumerate(parts)]

    plan = planner.plan(model, cpu=BOARDS[board].cpu, hop=hop, time_axis=time_axis, **options)
    assert_same(run_plan(plan, latest(hop), board).outputs, run_tflm(model, latest(rows)))
    return plan


def keywords(seed=0, padding="SAME", dtype="int8", rows=31):
    b = Builder(seed)
    x = b.conv(b.input((1, rows, 6, 1), dtype), 8, (5, 3), (2, 2), padding=padding, activation="RELU")
    for _ in range(2):
        x = b.add(x, b.conv(b.depthwise(x), 8)) if padding == "SAME" else b.conv(x, 8, (3, 1), padding=padding)
    return b.build(x, b.dense(b.pool(x, "AVERAGE", x.shape[1:3]), 5))


def copied_out(plan):
    return [step.task for step in plan.executables[0].program.steps if step.task.node.op == "RECALL"]


@pytest.mark.parametrize("hop", [1, 2, 3, 4, 14, 31, 40])
@pytest.mark.parametrize("arena", [None, AMPLE])
def test_any_hop_is_right(hop, arena):
    plan = assert_slides(keywords(), hop, arena=arena)
    assert plan.to_json()["inputs"][0]["shape"] == [1, hop, 6, 1]


@pytest.mark.parametrize("board", ["cortex-m0", "cortex-m4", "cortex-m55"])
def test_on_boards(board):
    assert_slides(keywords(), 2, board, arena=AMPLE)


@pytest.mark.parametrize("dtype", ["float32", "int16"])
def test_other_types(dtype):
    assert assert_slides(keywords(dtype=dtype), 2, arena=AMPLE).summary.hop.history_bytes


@pytest.mark.parametrize("seed", range(24))
def test_random_graphs_at_random_hops_and_budgets(seed):
    model, rng = random_graph(seed), np.random.default_rng(seed)
    hop = int(rng.choice([1, 1, 2, 2, 3, 4, 6, 9]))
    least_bytes = planner.plan(model, hop=hop).arena_bytes
    budget_bytes = int(least_bytes * rng.choice([1, 1.3, 2, 10]))
    assert assert_slides(model, hop, arena=budget_bytes).arena_bytes <= budget_bytes


def test_without_padding_a_hop_computes_one_row_of_each_layer_and_copies_no_history():
    b = Builder()
    x = b.input((1, 40, 1, 16))
    for size in (3, 5, 9, 26):
        x = b.conv(b.depthwise(x, (size, 1), padding="VALID"), 16)
    plan = assert_slides(b.build(x), 1, arena=AMPLE)
    assert plan.summary.hop.history_bytes == 16 * (3 + 5 + 9 + 26)
    assert plan.summary.cycles < plan.summary.hop.window_cycles / 8
    assert not copied_out(plan)


def test_a_history_is_copied_only_for_a_faster_kernel_that_the_budget_has_room_for():
    b = Builder()
    x = b.conv(b.input((1, 24, 5, 4)), 64, 3)
    model = b.build(b.dense(b.pool(b.conv(b.depthwise(x), 4), "AVERAGE", (24, 5)), 3))
    tight, ample = (assert_slides(model, 6, "cortex-m4", arena=arena) for arena in ("5k", AMPLE))
    assert any(history.turn_bytes == 2 * 5 * 64 for history in tight.executables[0].program.histories)
    assert not copied_out(tight)
    assert copied_out(ample)


def test_a_budget_buys_history():
    model = keywords(rows=101)
    smallest = planner.plan(model, hop=2)
    most_bytes, cycles = smallest.summary.hop.most_history
    assert f"--arena {most_bytes} keeps more" in " ".join(smallest.to_text().split())
    plans = [planner.plan(model, hop=2, arena=int(size)) for size in np.linspace(smallest.arena_bytes, most_bytes, 4)]
    assert all(plan.fits and plan.summary.min_arena_bytes == smallest.arena_bytes for plan in plans)
    taken = [plan.summary.cycles for plan in plans]
    assert taken == sorted(taken, reverse=True)
    assert taken[-1] <= cycles < smallest.summary.cycles / 2


def test_the_report_names_the_stride_in_the_way_and_a_better_hop():
    hop = planner.plan(keywords(rows=101), hop=3, arena=AMPLE).to_json()["hop"]
    assert (hop["obstacle"], hop["better_hop"]) == ("operator 0 CONV_2D slides only at multiples of 2", 2)


@pytest.mark.parametrize(("hop", "slides"), [(12, True), (6, True), (7, False)])
def test_a_flat_input_slides_in_the_rows_of_its_reshape(hop, slides):
    b = Builder()
    x = b.conv(b.reshape(b.input((1, 120)), (1, 20, 6, 1)), 4, 3)
    plan = assert_slides(b.build(b.dense(x, 3)), hop, arena=AMPLE)
    assert (plan.summary.hop.obstacle == "operator 2 FULLY_CONNECTED reads the whole window") == slides


def test_time_may_be_the_last_axis():
    b = Builder()
    x = b.reshape(moves.transpose(b, b.input((1, 8, 60)), (0, 2, 1)), (1, 1, 60, 8))
    x = b.dense(b.conv(x, 16, (1, 5), dilation=(1, 2)), 16, keep_dims=True)
    plan = assert_slides(b.build(b.dense(b.conv(x, 4, (1, 3)), 2)), 3, time_axis=2, arena=AMPLE)
    assert plan.to_json()["inputs"][0]["shape"] == [1, 8, 3]
    assert plan.summary.cycles < plan.summary.hop.window_cycles / 2


def test_other_inputs_are_whole_and_can_be_kept():
    b = Builder()
    x = b.conv(b.input((1, 12, 3, 4)), 4, 3)
    assert_slides(b.build(b.add(x, b.input(x.shape))), 2, arena=AMPLE, keep_inputs=True)


def test_a_reset_runs_only_the_layers_that_fill_the_history():
    program = planner.plan(keywords(), hop=2, arena=AMPLE).executables[0].program
    primed = {program.steps[number].task.node.op for number in program.priming_steps}
    assert "CONV_2D" in primed and not primed & {"AVERAGE_POOL_2D", "FULLY_CONNECTED"}


@pytest.mark.parametrize("target", ["c", "python"])
def test_several_models_pass_the_check(target):
    plan = planner.plan([keywords(), keywords(1, "VALID")], hop=2, arena=AMPLE, target=target)
    assert [(check.reference, check.runs) for check in plan.check()] == [("TFLite Micro", 12)] * 2


def test_what_cannot_slide_is_refused():
    b = Builder()
    x, variable = b.input((1, 4, 2)), stateful.handle(b, "sum")
    stateful.assign(b, variable, total := b.add(x, stateful.read(b, variable, x, x.shape), scale=x.scale))
    for model, options, message in [
        (b.build(total), {"hop": 1}, "a model without state"),
        (keywords(), {"hop": 0}, "from 1"),
        (keywords(), {"hop": 1, "target": "tflite"}, "--target c or python"),
        (keywords(), {"hop": 1, "feed_rows": True}, "--feed-rows"),
        (keywords(), {"hop": 1, "time_axis": 4}, "axis 4"),
        (keywords(), {"time_axis": 2}, "needs --hop"),
    ]:
        with pytest.raises(InputError, match=message):
            planner.plan(model, **options)


@pytest.mark.parametrize("side", ["reads", "writes"])
@pytest.mark.parametrize("field", ["start", "position"])
def test_the_verifier_finds_a_span_that_is_one_row_out(side, field):
    program = planner.plan(keywords(rows=61), hop=2, arena=AMPLE).executables[0].program
    steps = list(program.steps)
    number = next(n for n, step in enumerate(steps) if getattr(step.task, side)[0].splice)
    access, *others = getattr(steps[number].task, side)
    span = access.splice.span
    moved = span._replace(**{field: getattr(span, field) + (-1 if side == "writes" else 1) * access.row_bytes})
    wrong = replace(access, splice=access.splice._replace(span=moved))
    steps[number] = replace(steps[number], task=replace(steps[number].task, **{side: (wrong, *others)}))
    with pytest.raises(VerificationError, match="does not hold"):
        verify_histories(replace(program, steps=tuple(steps)))


def test_the_example_listens_to_a_long_stream(tmp_path):
    planner.plan(EXAMPLES / "keyword.recipe", target="python", hop=2, arena="16k").write(tmp_path, "hop")
    planner.plan(EXAMPLES / "keyword.recipe", target="python").write(tmp_path, "whole")
    done = subprocess.run(
        [sys.executable, EXAMPLES / "listen.py", tmp_path], capture_output=True, text=True, check=True
    )
    assert re.search(r"^2000 hops, each with the scores of its whole window", done.stdout, re.M)

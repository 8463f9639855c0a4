"""Users' own operators: what they declare is planned, and what they are told is true."""

import numpy as np
import pytest

import planner
from tests.support import Builder, BuildError, assert_matches, audio, random_inputs, run_plan, stateful
from tests.targets.python.scripts import loaded

TOTAL = "Total,outputs=input0+1x4,scratch=100,state=20"
TOTAL_C = """
#include "net.h"

int net_custom_Total(const net_operation *call) {
  const net_operand *x = call->input_operands, *w = x + 2;
  if (call->input_count != 3 || call->output_count != 2 || call->inputs[1] || x[1].size_bytes) return 1;
  if (call->scratch_bytes != 100 || call->state_bytes != 20 || call->context || call->option_bytes != 1) return 2;
  if (((uintptr_t)call->scratch | (uintptr_t)call->state) % 8) return 3;
  if (x->type != NET_TYPE_INT32 || x->scale_count || w->type != NET_TYPE_INT8 || w->scale_count != 2) return 4;
  for (size_t i = 0; i < call->scratch_bytes; i++) ((uint8_t *)call->scratch)[i] = 0xA5;
  int32_t *sums = call->state, *y = call->outputs[0];
  for (int32_t i = 0; i < x->shape[x->rank - 1]; i++) y[i] = sums[i] += ((const int32_t *)call->inputs[0])[i];
  float *told = call->outputs[1];
  told[0] = w->scales[1], told[1] = (float)w->zero_points[1], told[2] = (float)w->scale_axis;
  told[3] = (float)(call->output_operands[1].size_bytes + call->options[0]);
  return 0;
}
"""
TOLD = np.array([[0.25, 3, 1, 16 + 7]], np.float32)


def total(b, x):
    weights = b.constant([[1, 2]], "int8", scale=[0.5, 0.25], zero_point=[0, 3], axis=1)
    return b.custom("Total", [x, None, weights], [b.tensor((), "int32"), b.tensor((), "float32")], b"\7")


def twice():
    """Its outputs have no shapes in the file."""
    b = Builder()
    return b.build(*total(b, total(b, b.input((1, 5), "int32"))[0]))


def running_totals():
    sums = np.zeros((2, 1, 5), np.int32)

    def judge(x):
        sums[0] += x
        sums[1] += sums[0]
        return [sums[1].copy(), TOLD]

    return judge


@pytest.mark.parametrize("board", ["host", "cortex-m4"])
def test_each_use_has_its_own_state_and_description(board):
    assert_matches(twice(), running_totals(), board, extra_c=TOTAL_C, custom_ops=[TOTAL])


def test_the_same_in_python(tmp_path):
    def function(call):
        x, absent, weights = call.inputs
        assert (absent, x.scales, len(call.scratch)) == (None, (), 100)
        call.context.append(x.shape)
        call.scratch[:] = b"\xa5" * 100
        sums = np.frombuffer(call.state, np.int32)
        sums += x.array()[0]
        call.outputs[0].array()[:] = sums
        call.outputs[1].array()[:] = weights.scales[1], weights.zero_points[1], weights.scale_axis, 16 + call.options[0]

    declared = planner.CustomOp(lambda inputs, options: [inputs[0].shape, (1, 4)], 100, lambda x, _: x[0].size_bytes)
    net, seen = loaded(planner.plan(twice(), target="python", custom_ops={"Total": declared}), tmp_path), []
    model = net.Model(operators={"Total": function}, context=seen)
    for _ in range(2):
        judge = running_totals()
        for [x] in random_inputs(twice()):
            model.inputs[0][:] = x.tobytes()
            model.invoke()
            assert list(map(bytes, model.outputs)) == [y.tobytes() for y in judge(x)]
        model.reset()
    assert seen == [(1, 5)] * 12


def test_the_context_reaches_an_operator_in_a_loop():
    source = """
    #include "net.h"

    /* The first call finds the arena from its state, as only a test would, and sets the context for the others. */
    static const int32_t step = 10;
    int net_custom_Step(const net_operation *call) {
      if (!call->context) net_set_context((uint8_t *)call->state - STATE, (void *)&step);
      const int32_t added = call->context ? *(int32_t *)call->context : 1;
      *(int32_t *)call->outputs[0] = *(const int32_t *)call->inputs[0] + added;
      return call->scratch != NULL;
    }
    """
    b = Builder()
    model = b.build(*stateful.repeat(b, 3, [b.input((1,), "int32")], lambda g, x: [g.custom("Step", [x])]))
    plan = planner.plan(model, custom_ops="Step,state=1")
    [state] = [port.offset for port in plan.executables[0].state if port.tensor.name == "Step/state"]
    run = run_plan(plan, [[np.zeros(1, np.int32)]] * 2, extra_c=source.replace("STATE", str(state)))
    assert [y.item() for [y] in run.outputs] == [21, 30]


def test_a_declared_operator_runs_once_for_each_window_that_slides():
    source = """
    #include "net.h"

    int net_custom_Count(const net_operation *call) {
      const int8_t *x = call->inputs[0];
      int32_t *total = call->state;
      for (size_t i = 0; i < call->input_operands[0].size_bytes; i++) *total += x[i];
      *(int32_t *)call->outputs[0] = *total;
      return 0;
    }
    """
    b = Builder()
    x = b.input((1, 12, 1, 4), zero_point=0)
    y = b.conv(b.conv(x, 4, (3, 1), padding="VALID"), 4, (3, 1), padding="VALID")
    model = b.build(y, b.custom("Count", [y], b.tensor((1,), "int32")))
    rows = [[b.rng.integers(-128, 128, (1, 2, 1, 4), np.int8)] for _ in range(9)]
    outputs = run_plan(planner.plan(model, hop=2, custom_ops="Count,state=4"), rows, extra_c=source).outputs
    assert [total.item() for _, total in outputs] == np.cumsum([y.sum() for y, _ in outputs]).tolist()


def test_the_plan_counts_what_is_declared():
    def arena_bytes(scratch, state):
        return planner.plan(twice(), custom_ops=f"Total,outputs=input0+1x4,scratch={scratch},state={state}").arena_bytes

    assert arena_bytes("2k", 8) - arena_bytes("1k", 8) == 1024
    assert arena_bytes("1k", 88) - arena_bytes("1k", 8) == 2 * 80


def test_declared_shapes_follow_a_new_input_shape():
    plan = planner.plan(twice(), custom_ops=[TOTAL], input_shapes=["1x9"])
    assert list(plan.to_json()["outputs"][0]["shape"]) == [1, 9]


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ((), "whose shape the file does not store"),
        ("Totals", "no custom operator of the model; the custom operators are 'Total'"),
        ("Total,size=3", "declares no custom operator"),
        ("Total,outputs=input1+4", "input 1, which it lacks"),
        ("Total,outputs=4", "should have 1"),
        ("Total,plain,state=4", "plain function"),
        ([TOTAL, TOTAL], "declared once"),
        ({"Total": planner.CustomOp([(5,), (4,)], -1)}, "-1 bytes"),
        ({"Total": planner.CustomOp((5, 4))}, "a list of sizes for each output"),
    ],
)
def test_a_wrong_declaration_is_refused(declared, message):
    with pytest.raises(planner.PlanError, match=message):
        planner.plan(twice(), custom_ops=declared)


OWN_DELAY = """
#include <stddef.h>
#include <stdint.h>

int net_custom_SignalDelay(const void *const *inputs, void *const *outputs, const uint8_t *options, size_t bytes) {
  *(int16_t *)outputs[0] = *(const int16_t *)inputs[0] / 2;
  return !options || !bytes;
}
"""


def delayed():
    b = Builder()
    return b.build(audio.delay(b, audio.samples(b, 1), 1))


@pytest.mark.parametrize("header", ["", '#include "net.h"'])
def test_a_function_for_a_built_in_operator_stops_the_build(header):
    with pytest.raises(BuildError, match="net_custom_SignalDelay"):
        run_plan(planner.plan(delayed()), random_inputs(delayed()), extra_c=header + OWN_DELAY)


def test_a_python_function_for_a_built_in_operator_is_refused(tmp_path):
    with pytest.raises(ValueError, match="--custom-op SignalDelay,plain"):
        loaded(planner.plan(delayed(), target="python"), tmp_path).Model(operators={"SignalDelay": print})


def test_a_declaration_replaces_a_built_in_operator():
    source = '#include "net.h"' + OWN_DELAY
    assert_matches(delayed(), lambda x: [(x / 2).astype(np.int16)], extra_c=source, custom_ops="SignalDelay,plain")

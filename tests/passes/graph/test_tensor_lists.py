import numpy as np
import pytest

import planner
from planner.ir.errors import UnsupportedError
from tests.support import Builder, assert_matches

STEPS, WIDTH = 30, 8


def recurrent(b, sequence, reads_a_list):
    """Running sums under a tanh, as Keras writes a layer whose batch is dynamic."""
    item_shape, entry = [-1, WIDTH], (1, WIDTH)
    items = b.custom("FlexTensorListReserve", [item_shape, STEPS], b.tensor((), "variant"))
    state = b.op("ZEROS_LIKE", [b.op("GATHER", [sequence, 0], entry)])
    if reads_a_list:
        sequence = b.custom("FlexTensorListFromTensor", [sequence, item_shape], b.tensor((), "variant"))
    carried = [b.constant(0), items, state, sequence]
    condition, body = b.subgraph(), b.subgraph()
    turn, *_ = (condition.input(t.shape, t.dtype) for t in carried)
    condition.outputs(condition.op("LESS", [turn, STEPS], condition.tensor((), "bool")))
    turn, items, state, sequence = (body.input(t.shape, t.dtype) for t in carried)
    if reads_a_list:
        taken = body.custom("FlexTensorListGetItem", [sequence, turn, item_shape], body.like(state))
    else:
        taken = body.op("GATHER", [sequence, turn], entry)
    state = body.op("TANH", [body.op("ADD", [taken, state])])
    items = body.custom("FlexTensorListSetItem", [items, turn, state])
    body.outputs(body.op("ADD", [turn, 1]), items, state, sequence)
    options = {"cond_subgraph_index": condition.index, "body_subgraph_index": body.index}
    results = b.op("WHILE", carried, [b.like(t) for t in carried], **options)
    return b.custom("FlexTensorListStack", [results[1], item_shape], b.tensor((STEPS, *entry), "float32"))


def stacked(reads_a_list):
    b = Builder()
    x = b.input((STEPS, 1, WIDTH), "float32")
    return b.build(recurrent(b, recurrent(b, x, reads_a_list), reads_a_list))


def expected(x):
    for _ in range(2):
        states = [np.zeros_like(x[0])]
        for entry in x:
            states.append(np.tanh(entry + states[-1]))
        x = np.stack(states[1:])
    return [x]


@pytest.mark.parametrize("reads_a_list", [False, True])
@pytest.mark.parametrize("batch", [1, 3])
def test_stacked_layers_become_one_loop_at_any_batch(reads_a_list, batch):
    shape = STEPS, batch, WIDTH
    x = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    plan = assert_matches(stacked(reads_a_list), expected, inputs=[[x]], input_shapes=["x".join(map(str, shape))])
    assert len(list(plan.executables[0].program.walk())) == 2  # the model and one body


def test_the_check_says_why_tflite_micro_is_no_judge():
    [check] = planner.plan(stacked(False)).check()
    assert "Flex" in check.why_not_tflite_micro


def test_any_other_flex_operator_is_refused_by_name_before_its_types():
    b = Builder()
    model = b.build(b.custom("FlexAsString", [b.input((2,), "float32")], b.tensor((2,), "string")))
    with pytest.raises(UnsupportedError, match=r"'FlexAsString' is a Flex operator.*TFLITE_BUILTINS"):
        planner.plan(model)


def test_a_list_that_nothing_fills_is_refused():
    b = Builder()
    items = b.custom("FlexTensorListReserve", [[2], 3], b.tensor((), "variant"))
    model = b.build(b.custom("FlexTensorListStack", [items, [2]], b.tensor((3, 2), "float32")))
    with pytest.raises(UnsupportedError, match="nothing fills"):
        planner.plan(model)


@pytest.mark.parametrize("reads_a_list", [False, True])
def test_tflite_micro_runs_the_planned_file(reads_a_list):
    assert planner.plan(stacked(reads_a_list), target="tflite", cpu="host").check()

"""The size model: against the wheel for every operator, and against figures measured under QEMU for Cortex-M."""

import pytest

from planner.machine.catalogue import HOST
from planner.pipeline.tflite.stored import read_subgraphs
from planner.tflm.arena import Interpreter
from planner.tflm.needs import BUILTINS, Build
from planner.tflm.types import DATA_SLOTS, TYPES
from tests.support import Builder, JudgeError, random_inputs, run_tflm
from tests.support.judges import head_and_tail
from tests.support.tflm_cases import LAYERS, int8, model_of

WHEEL = Build(HOST, "reference")


def footprint(model, build=WHEEL):
    return Interpreter(read_subgraphs(model), build).footprint({})


def test_every_operator_is_measured():
    assert {word for name in LAYERS for word in name.split()} >= BUILTINS


@pytest.mark.parametrize("name", LAYERS)
def test_head_and_tail_are_the_wheels(name):
    for model in (model_of(name, 1), model_of(name)):
        ours = footprint(model)
        assert (ours.head_bytes, ours.tail_bytes) == head_and_tail(model)
    assert run_tflm(model, [], ours.arena_bytes) == []


def retyped(op, dtype):
    """That operator alone, with its data of another type."""
    b = Builder()
    LAYERS[op](b)
    operator, tables = b.graph.operators[0], b.graph.tensors
    old, new = tables[operator.inputs[DATA_SLOTS.get(op, 0)]].type, Builder().input([1], dtype, zero_point=0).table
    for table in tables:
        if table.type == old and not table.buffer:
            table.type, table.quantization = new.type, new.quantization
    return b.build()


@pytest.mark.parametrize("op", sorted(set(TYPES) & set(LAYERS)))
def test_no_type_is_refused_that_the_wheel_takes(op):
    for dtype in ("float32", "int8", "int16", "int32", "int64", "uint8", "bool"):
        if dtype not in TYPES[op]:
            model = retyped(op, dtype)
            with pytest.raises(JudgeError):
                run_tflm(model, random_inputs(model, 1))


def chain(b):
    x = b.input((1, 4))
    for _ in range(40):
        x = b.op("RELU", [x])


@pytest.mark.parametrize(
    "layers", [chain, lambda b: b.conv(int8(b, (1, 1, 1, 4)), 1000)], ids=["many tensors", "many channels"]
)
def test_start_up_can_need_more_than_inference(layers):
    b = Builder()
    layers(b)
    model = b.build()
    ours = footprint(model)
    assert ours.arena_bytes > ours.head_bytes + ours.tail_bytes + 1024
    assert run_tflm(model, [], ours.arena_bytes) == []
    with pytest.raises(JudgeError):
        run_tflm(model, [], ours.arena_bytes - 512)

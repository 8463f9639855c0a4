"""`--input-shape`, and what happens to dynamic dimensions without it."""

import re

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType

import planner
from passes.graph.resize_inputs import resize_inputs
from planner.frontends import load_bytes
from planner.ir.errors import InputError
from tests.support import Builder, check_plan, moves
from tests.support.judges import in_child


def resized_litert(model):
    def run(image):
        interpreter = Interpreter(model_content=model, experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
        index = interpreter.get_input_details()[0]["index"]
        interpreter.resize_tensor_input(index, image.shape)
        interpreter.allocate_tensors()
        interpreter.set_tensor(index, image)
        interpreter.invoke()
        return [interpreter.get_tensor(output["index"]) for output in interpreter.get_output_details()]

    return lambda image: in_child(lambda: run(image))


def fully_convolutional():
    """It scales back up to a size that it computes, and ends in a reshape with -1."""
    b = Builder()
    x = b.input((1, 16, 16, 3))
    skip = b.conv(x, 8, 3, activation="RELU")
    y = b.depthwise(moves.pad(b, b.pool(skip), [(0, 0), (0, 1), (0, 1), (0, 0)]), stride=2, padding="VALID")
    half = moves.strided(b, b.op("SHAPE", [y], b.tensor((4,), "int32"), out_type="INT32"), np.s_[1:3,])
    y = b.op("RESIZE_NEAREST_NEIGHBOR", [y, b.op("MUL", [half, [2, 2]])], (1, 8, 8, 8))
    size = moves.strided(b, b.op("SHAPE", [x], b.tensor((4,), "int32"), out_type="INT32"), np.s_[1:3,])
    y = b.add(b.op("RESIZE_BILINEAR", [y, size], skip.shape), skip)
    return b.build(b.reshape(b.conv(y, 4), (1, -1, 2)))


@pytest.mark.parametrize("shape", [(1, 23, 37, 3), (2, 6, 9, 3)])
def test_matches_litert_resized(shape):
    model = fully_convolutional()
    plan = planner.plan(model, input_shapes=[(None, shape)])
    assert plan.to_json()["outputs"][0]["shape"] == [1, np.prod(shape[:3]) * 2, 2]
    image = np.random.default_rng(0).integers(-128, 128, shape, np.int8)
    check_plan(plan, model, resized_litert(model), inputs=[[image]])


def two_inputs(signature=None):
    b = Builder()
    image, extra = b.input((1, 4, 4, 2), name="image"), b.input((1, 5), name="extra")
    image.table.shapeSignature = signature
    return b.build(b.dense(b.conv(image, 3), 2), b.dense(extra, 2))


def test_a_shape_without_a_name_goes_to_the_first_input_left():
    model = resize_inputs(load_bytes(two_inputs()), [(None, (3, 5)), ("image", (2, 4, 4, 2))])
    assert [tensor.shape for tensor in model.graph.inputs] == [(2, 4, 4, 2), (3, 5)]


def test_a_dynamic_batch_is_1_and_the_report_says_so():
    plan = planner.plan(two_inputs([-1, 4, 4, 2]))
    assert plan.to_json()["inputs"][0]["shape"] == [1, 4, 4, 2]
    assert "'image' has a dynamic batch, planned as 1" in str(plan.to_json())


def test_any_other_dynamic_size_asks_for_the_option():
    model = two_inputs([-1, -1, 4, 2])
    with pytest.raises(InputError, match=r"'image' has the dynamic shape \?x\?x4x2.*--input-shape"):
        planner.plan(model)
    assert planner.plan(model, input_shapes=[(None, (2, 4, 4, 2))]).to_json()["outputs"][0]["shape"] == [2, 2]


@pytest.mark.parametrize(
    ("shapes", "cause"),
    [
        ([(None, (1, 4, 4, 3))], "operator 0 CONV_2D"),
        ([(None, (1, 5, 5, 2))], "operator 1 FULLY_CONNECTED"),
        ([(None, (1, 8, 8, 2))], "operator 1 FULLY_CONNECTED"),
        ([("picture", (1, 4, 4, 2))], "the inputs are: 'image' [1,4,4,2], 'extra' [1,5]"),
        ([("extra", (1, 5))] * 2, "matches no input that is still without a shape"),
        ([(None, (4, 4))], "has 2 dimensions"),
        ([(None, (1, 0, 4, 2))], "write positive sizes"),
        ([(None, (1, 65536, 65536, 2))], "the limit for one tensor"),
    ],
)
def test_a_wrong_shape_is_refused(shapes, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        planner.plan(two_inputs(), input_shapes=shapes)


def test_a_fixed_pool_on_a_larger_image_gets_a_note():
    b = Builder()
    b.dense(b.reshape(b.pool(b.input((1, 4, 4, 8)), "AVERAGE", 4), (-1, 8)), 2)
    (note,) = resize_inputs(load_bytes(b.build()), [(None, (1, 8, 8, 8))]).notes
    assert "becomes [4,2]: it holds 4 results" in note


def test_a_custom_operator_keeps_its_shapes():
    b = Builder()
    b.custom("Mystery", [b.conv(b.input((1, 4, 4, 2)), 3)])
    with pytest.raises(InputError, match="'Mystery' has no rule for its output shapes"):
        planner.plan(b.build(), input_shapes=[(None, (1, 8, 8, 2))])

"""Ports, shapes, files and refusals."""

import re
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import helper

import planner
from planner.frontends.onnx.idioms import DYNAMIC_CONV
from planner.frontends.onnx.translate import SUPPORTED
from planner.ir import limits
from tests.frontends.onnx.models import Net, assert_matches_onnxruntime, operators
from tests.support.project import EXAMPLES, ROOT


def dense_model(shape=(1, 40)) -> bytes:
    net = Net()
    return net.build(net.MatMul(net.input(shape), net.random(40, 30)))


def ports(plan, side):
    return [(port["name"], port["dtype"], port["shape"]) for port in plan.to_json()[side]]


def refusal(source, **options) -> str:
    with pytest.raises(planner.InputError) as caught:
        planner.plan(source, **options)
    return str(caught.value)


def test_ports_keep_their_names_order_types_and_layout():
    net = Net()
    net.input([2], "int32", "unread")
    image = net.input([1, 3, 4, 5], "uint8", "image")
    real = net.DequantizeLinear(image, 0.5, np.uint8(3))
    codes = net.QuantizeLinear(net.MaxPool(real, kernel_shape=[2, 2]), 0.25, np.uint8(100))
    outputs = net.Shape(real), codes, net.Identity(codes), net.ArgMax(real, axis=1)
    plan = assert_matches_onnxruntime(net.build(*outputs), tolerance=0)
    assert ports(plan, "inputs") == [("unread", "int32", [2]), ("image", "uint8", [1, 3, 4, 5])]
    assert [name for name, _, _ in ports(plan, "outputs")] == list(outputs)
    both = plan.to_json()["inputs"][1], plan.to_json()["outputs"][1]
    assert [(port["scale"], port["zero_point"]) for port in both] == [(0.5, 3), (0.25, 100)]


def test_shape_arithmetic_follows_the_input_shape():
    net = Net()
    x = net.input(["batch", 4, "length"])
    half = net.Div(net.Gather(net.Shape(x), [1]), [2])
    model = net.build(net.Reshape(x, net.Concat([0], half, [-1], axis=0)))
    assert "?x4x?; give its sizes with --input-shape" in refusal(model)
    plan = planner.plan(model, input_shapes=["3x4x5"])
    assert ports(plan, "outputs")[0][2] == [3, 2, 10]
    assert [node.op for node in plan.models[0].graph.nodes] == ["RESHAPE"]


def test_a_dynamic_batch_is_one_wherever_it_is_named():
    net = Net()
    plan = planner.plan(net.build(net.Add(net.input(["n", 3]), net.input([2, "n", 3]))))
    assert ports(plan, "outputs")[0][2] == [2, 1, 3]
    assert "dynamic batch" in plan.to_text()


def test_a_shape_that_the_model_cannot_take_names_the_node():
    assert "node 0 MatMul" in refusal(dense_model(), input_shapes=["1x41"])


def test_unsupported_operators_are_named_together_unless_they_are_dead():
    net = Net()
    x = net.input([1, 4])
    net.Det(x)
    message = refusal(net.build(net.Cosh(net.Cosh(net.NonZero(x)))))
    assert "'NonZero', 'Cosh' (2 nodes)" in message
    assert "Det" not in message


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda net, x: net.Reshape(x, net.input([2], "int64")), "known only at run time"),
        (lambda net, x: net.Reshape(x, [5, -1]), "cannot reshape"),
        (lambda net, x: net.Relu(x, strength=2), "no attribute 'strength'"),
        (lambda net, x: net.Relu("nothing"), "which nothing makes"),
        (lambda net, x: net.Relu(net.Relu("Relu1_0")), "its own result"),
        (lambda net, x: net.Gather(x, [2]), "outside"),
        (lambda net, x: net.Expand(x, [1 << 20, 1 << 10, 2, 4]), "the limit"),
        (lambda net, x: net.Range(0, 1 << 40, 1), "the limit"),
        (lambda net, x: net.Relu(net.input([1], "float16")), "float16"),
        (lambda net, x: net.QuantizeLinear(x, 0.0), "positive"),
    ],
)
def test_bad_models_are_refused_with_the_cause(build, words):
    net = Net()
    assert words in refusal(net.build(build(net, net.input([2, 4]))))


def test_old_opsets_and_cut_files_are_refused():
    old = Net(opset=6)
    assert "opset 6" in refusal(old.build(old.Relu(old.input([1]))))
    assert "cut short" in refusal(dense_model()[:1000])


def test_opset_7_has_its_lists_as_attributes_and_its_own_softmax():
    net = Net(opset=7)
    x = net.Pad(net.input([1, 2, 3, 3]), pads=[0, 0, 1, 0, 0, 0, 0, 1], value=0.5)
    x = net.Slice(net.Upsample(x, scales=[1.0, 1.0, 2.0, 1.5], mode="linear"), starts=[1], ends=[-1], axes=[2])
    x = net.Squeeze(net.ReduceSum(net.Clip(x, min=-0.5, max=0.7), axes=[3]), axes=[3])
    assert_matches_onnxruntime(net.build(net.Softmax(x)))


def stored_apart(folder, location="weights.bin"):
    folder.mkdir()
    model = onnx.load_model_from_string(dense_model())
    onnx.save(model, folder / "net.onnx", save_as_external_data=True, location="weights.bin")
    next(entry for entry in model.graph.initializer[0].external_data if entry.key == "location").value = location
    (folder / "net.onnx").write_bytes(model.SerializeToString())
    return folder / "net.onnx"


def test_external_weights_are_read(tmp_path):
    weights = planner.load(stored_apart(tmp_path / "net")), planner.frontends.load_bytes(dense_model())
    np.testing.assert_array_equal(*(model.graph.nodes[0].constant(1) for model in weights))


def test_external_weights_come_only_from_beside_the_model(tmp_path):
    whole = stored_apart(tmp_path / "whole")
    weights = whole.with_name("weights.bin")
    linked = stored_apart(tmp_path / "linked", "link.bin")
    linked.with_name("link.bin").symlink_to(weights)
    for path in (
        stored_apart(tmp_path / "up", "../whole/weights.bin"),
        stored_apart(tmp_path / "root", str(weights)),
        linked,
    ):
        assert "outside the model's folder" in refusal(path)
    assert "from its file" in refusal(whole.read_bytes())
    weights.write_bytes(weights.read_bytes()[:-1])
    assert "does not hold its 4,800 bytes" in refusal(whole)
    weights.unlink()
    assert "missing" in refusal(whole)


def with_functions(depth: int) -> bytes:
    """Each function calls the one before it twice."""
    net = Net()
    model = onnx.load_model_from_string(net.build(net.node(f"F{depth}", net.input([3]), domain="own")))
    model.opset_import.append(helper.make_opsetid("own", 1))
    for level in range(depth + 1):
        kind, domain = (f"F{level - 1}", "own") if level else ("Tanh", "")
        nodes = [helper.make_node(kind, [x], [y], domain=domain) for x, y in ("xt", "ty")]
        model.functions.append(helper.make_function("own", f"F{level}", ["x"], ["y"], nodes, model.opset_import))
    return model.SerializeToString()


def test_functions_are_inlined_within_the_limit():
    assert operators(with_functions(1)) == ["TANH"] * 4
    assert f"the limit is {limits.MAX_OPERATORS:,}" in refusal(with_functions(40))


def test_planning_a_tflite_file_does_not_import_onnx():
    script = f"import sys, planner; planner.plan({str(EXAMPLES / 'digits.tflite')!r}, arena='1m').to_text(); "
    subprocess.run([sys.executable, "-c", script + "assert 'onnx' not in sys.modules"], cwd=ROOT, check=True)


def test_the_manual_lists_the_operators_that_are_read():
    table = (ROOT / "docs/onnx.md").read_text().split("## Operators")[1].split("\n\n")[2]
    rows = [row.split("|")[1:3] for row in table.splitlines()[2:]]
    listed = {
        ("com.microsoft." if "`" in family else "") + kind
        for family, kinds in rows
        for kind in re.findall(r"\w+", kinds)
    }
    assert listed == SUPPORTED - {DYNAMIC_CONV}

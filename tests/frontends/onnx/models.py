"""Builds ONNX models for the tests, and holds their emitted C against onnxruntime."""

import numpy as np
import onnx
from onnx import compose, helper, numpy_helper

import planner
from planner.frontends.onnx.sessions import session
from tests.support import assert_same, run_plan

AMPLE = "64m"
"""A budget at which planning has nothing to search for."""
_IR_VERSION = 10


class Net:
    """`net.Conv(x, weights, pads=[1, 1, 1, 1])` adds a node and gives its result's name. Arrays become initializers."""

    def __init__(self, opset: int = 20, seed: int = 0):
        self.opset, self.rng = opset, np.random.default_rng(seed)
        self.nodes, self.inputs, self.initializers = [], [], []

    def input(self, shape, dtype="float32", name=None) -> str:
        name = name or f"input{len(self.inputs)}"
        self.inputs.append(helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape))
        return name

    def random(self, *shape, spread=1.0):
        return self.rng.normal(0, spread, shape).astype(np.float32)

    def weights(self, *shape):
        """Scaled so that a layer's outputs are about as large as its inputs."""
        return self.random(*shape, spread=1.5 / np.sqrt(np.prod(shape[1:])))

    def constant(self, value) -> str:
        value = np.float32(value) if type(value) is float else np.asarray(value)
        self.initializers.append(numpy_helper.from_array(np.asarray(value), f"constant{len(self.initializers)}"))
        return self.initializers[-1].name

    def node(self, kind, *operands, outputs=1, **attributes):
        names = [each if isinstance(each, str) else self.constant(each) for each in operands]
        results = [f"{kind}{len(self.nodes)}_{slot}" for slot in range(outputs)]
        self.nodes.append(helper.make_node(kind, names, results, **attributes))
        return results[0] if outputs == 1 else results

    def __getattr__(self, kind):
        return lambda *operands, **attributes: self.node(kind, *operands, **attributes)

    def rounded(self, x, scale, zero_point=0, dtype="int8") -> str:
        code = np.float32(scale), np.array(zero_point, dtype)
        return self.DequantizeLinear(self.QuantizeLinear(x, *code), *code)

    def build(self, *outputs) -> bytes:
        ports = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph(self.nodes, "net", self.inputs, ports, self.initializers)
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION).SerializeToString()


def side_by_side(models: list[onnx.ModelProto]) -> bytes:
    """One model with the ports of them all, in order."""
    whole = onnx.GraphProto()
    for number, model in enumerate(models):
        whole.MergeFrom(compose.add_prefix_graph(model.graph, f"{number}/"))
    return helper.make_model(whole, opset_imports=models[0].opset_import, ir_version=_IR_VERSION).SerializeToString()


def random_inputs(model: bytes, runs: int, seed: int = 0) -> list[list]:
    rng, ports = np.random.default_rng(seed), planner.frontends.load_bytes(model).graph.inputs

    def sample(port):
        if port.dtype.numpy.kind == "f":
            return rng.uniform(-1, 1, port.shape).astype(np.float32)
        limits = np.iinfo(port.dtype.numpy)
        return rng.integers(limits.min, limits.max, port.shape, port.dtype.numpy, endpoint=True)

    return [list(map(sample, ports)) for _ in range(runs)]


def run_onnxruntime(model: bytes, inputs) -> list[list]:
    runner = session(model)
    names = [port.name for port in runner.get_inputs()]
    return [runner.run(None, dict(zip(names, values, strict=True))) for values in inputs]


def assert_matches_onnxruntime(model: bytes, inputs=None, tolerance=1e-4, **options):
    """`tolerance` is as for `assert_same`. Gives the plan."""
    inputs = inputs or random_inputs(model, 2)
    plan, expected = planner.plan(model, **options), run_onnxruntime(model, inputs)
    assert [port["shape"] for port in plan.to_json()["outputs"]] == [list(values.shape) for values in expected[0]]
    assert_same(run_plan(plan, inputs).outputs, expected, tolerance)
    return plan


def operators(model: bytes) -> list[str]:
    """Those of the graph that is read, apart from the moves that a later pass cancels."""
    nodes = planner.frontends.load_bytes(model).graph.nodes
    return [node.op for node in nodes if node.op not in ("TRANSPOSE", "RESHAPE")]

"""The .tflite reader: what real files contain is read, and each kind of damage is named."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from planner import InputError
from planner.frontends import load_bytes
from tests.support import Builder


def network():
    """Tensor 0 -> CONV_2D (filter 2, bias 3) -> tensor 1 -> RELU -> tensor 4."""
    b = Builder()
    b.outputs(b.op("RELU", [b.conv(b.input((1, 4, 4, 2)), 3, 3, stride=(2, 1), activation="RELU6")]))
    return b


def test_operands_options_and_quantisation_are_read():
    b = network()
    graph = load_bytes(b.build()).graph
    assert str(graph).splitlines() == [
        "input %0: int8[1,4,4,2]",
        "%1: int8[1,2,4,3] = CONV_2D(%0, const[3,3,3,2], const[3])",
        "%2: int8[1,2,4,3] = RELU(%1)",
        "output %2",
    ]
    conv, stored = graph.nodes[0], b.graph.tensors[2]
    expected = {"padding": "SAME", "stride_h": 2, "stride_w": 1, "fused_activation_function": "RELU6"}
    assert conv.options.items() >= expected.items()
    assert conv.constant(1).tobytes() == bytes(b.model.buffers[stored.buffer].data)
    assert conv.input(1).quantization.scales == tuple(stored.quantization.scale)


def test_the_habits_of_old_converters_are_read():
    b = network()
    expected = str(load_bytes(b.build()).graph)
    b.model.operatorCodes[0].builtinCode = b.model.operatorCodes[1].deprecatedBuiltinCode = 0
    for tensor in b.graph.tensors:
        tensor.name = None
    b.graph.tensors[3].quantization.quantizedDimension = 3
    b.graph.operators.reverse()
    b.tensor((-7, 2**31 - 1), "string")
    assert str(load_bytes(b.build() + b"PK\x03\x04labels").graph) == expected


def test_weights_after_the_flatbuffer_are_read():
    b = network()
    buffer = b.model.buffers[1] = schema.BufferT(offset=4096, size=54)
    model = b.build().ljust(buffer.offset, b"\0") + bytes(range(54))
    assert load_bytes(model).graph.nodes[0].constant(1).ravel().tolist() == list(range(54))
    with pytest.raises(InputError, match="truncated"):
        load_bytes(model[:-1])


def test_int4_is_unpacked_with_its_sign():
    b = Builder()
    model = b.build(b.op("CAST", [b.constant([-8, 7, -1], "int4")], b.tensor((3,), "float32")))
    assert load_bytes(model).graph.nodes[0].constant(0).tolist() == [-8, 7, -1]


FAULTS = [
    (lambda b: b.graph.operators[1], "inputs", [99], "operator 1 RELU names tensor 99, but the subgraph has 5"),
    (lambda b: b.graph.operators[1], "inputs", [-2], "names tensor -2"),
    (lambda b: b.graph.operators[0], "inputs", [4, 2, 3], "cycle of 2 operators: operator . .* feeds operator"),
    (lambda b: b.graph.operators[1], "outputs", [1], "two producers, operator 0 CONV_2D and operator 1 RELU"),
    (lambda b: b.graph.operators[1], "outputs", [0], "which is an input"),
    (lambda b: b.graph.operators[1], "outputs", [2], "which is a constant"),
    (lambda b: b.graph.operators[1], "opcodeIndex", 7, "operator code 7, but the file lists 2"),
    (lambda b: b.graph.operators[0].builtinOptions, "padding", 9, "unknown padding 9"),
    (lambda b: b.graph, "inputs", [], "needs tensor 0 .* no producer"),
    (lambda b: b.graph, "inputs", [0, 0], "listed twice"),
    (lambda b: b.graph, "outputs", [5], "the list of outputs names tensor 5"),
    (lambda b: b.graph.tensors[0], "shape", [65536] * 3, f"spans {2**48} bytes"),
    (lambda b: b.graph.tensors[0], "shape", [1, -4], "negative dimension"),
    (lambda b: b.graph.tensors[0], "type", schema.TensorType.STRING, "type string"),
    (lambda b: b.graph.tensors[2], "buffer", 40, "buffer 40, but the file has 3"),
    (lambda b: b.graph.tensors[0].quantization, "scale", [np.nan], "impossible scale nan"),
    (lambda b: b.graph.tensors[0].quantization, "zeroPoint", [128], "zero point 128"),
    (lambda b: b.graph.tensors[2].quantization, "zeroPoint", [0, 0], "3 scales but 2 zero points"),
    (lambda b: b.graph.tensors[2].quantization, "quantizedDimension", 3, "3 scales, which do not match axis 3"),
    (lambda b: b.model.buffers[1], "data", np.zeros(53, np.uint8), "54 elements, but its buffer of 53 bytes"),
    (lambda b: b.model, "version", 2, "schema version is 2"),
    (lambda b: b.model, "subgraphs", [], "the file has 0"),
]


@pytest.mark.parametrize(("table", "field", "value", "message"), FAULTS, ids=[fault[-1] for fault in FAULTS])
def test_a_wrong_field_is_named(table, field, value, message):
    b = network()
    setattr(table(b), field, value)
    with pytest.raises(InputError, match=message):
        load_bytes(b.build())


def test_recursion_is_refused():
    b = Builder()
    b.op("IF", [b.input((), "bool")], then_subgraph_index=0, else_subgraph_index=0)
    with pytest.raises(InputError, match="calls itself"):
        load_bytes(b.build())


def test_a_model_compiled_by_vela_is_refused():
    b = Builder()
    b.custom("ethos-u", [b.input((4,))])
    with pytest.raises(InputError, match="plan the model that was given to Vela"):
        load_bytes(b.build())

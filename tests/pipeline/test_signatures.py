import importlib.util
import re
from dataclasses import replace

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

import planner
from planner.cli import main
from planner.ir.errors import InputError, UnsupportedError, VerificationError
from planner.verify import verify_state
from tests.support import Builder
from tests.support.toolchain import tool_output

WIDTH = 64
BOTH = ["push", "peek"]


def sign(b, name, inputs, outputs):
    def entries(ports):
        return [schema.TensorMapT(name=key, tensorIndex=tensor.index) for key, tensor in ports.items()]

    b.outputs(*outputs.values())
    table = schema.SignatureDefT(entries(inputs)[::-1], entries(outputs)[::-1], name, b.index)
    b.model.signatureDefs = [*(b.model.signatureDefs or []), table]


def history(b, start=None):
    if start:
        b.op("CALL_ONCE", [], [], init_subgraph_index=start.index)
    return b.op("VAR_HANDLE", [], b.tensor((), "resource"), shared_name="history")


def model():
    """`push` shifts a value into a delay line that starts as 1 to 4, and `peek` scales it. Both have one layer."""
    push = Builder()
    peek, start = push.subgraph(), push.subgraph()
    start.op("ASSIGN_VARIABLE", [history(start), [1.0, 2.0, 3.0, 4.0]], [])
    start.outputs()
    weights = push.rng.normal(size=(WIDTH, WIDTH)).astype(np.float32)
    for b, name in ((push, "push"), (peek, "peek")):
        value, features = b.input((1,), "float32"), b.input((1, WIDTH), "float32")
        handle = history(b, start)
        line = b.op("READ_VARIABLE", [handle], b.tensor((4,), "float32"))
        if b is push:
            window = b.op("CONCATENATION", [line, value], (5,), axis=0)
            b.op("ASSIGN_VARIABLE", [handle, b.op("SLICE", [window, [1], [4]], (4,))], [])
            result = b.op("NEG", [window])
        else:
            result = b.op("MUL", [line, value])
        dense = b.op("FULLY_CONNECTED", [features, weights, None])
        sign(b, name, {"new value": value, "features": features}, {"line": result, "dense": dense})
    return push.build()


def test_one_is_chosen_and_checked_against_tflite_micro():
    plan = planner.plan(model(), signatures="peek")
    outputs = plan.to_json()["outputs"]
    assert [(port["signature_name"], port["shape"]) for port in outputs] == [("line", [4]), ("dense", [1, WIDTH])]
    assert [check.reference for check in plan.check()] == ["TFLite Micro"]


def test_several_share_their_weights_and_variables_in_c(tmp_path):
    (tmp_path / "m.tflite").write_bytes(model())
    chosen = ["--signature", "push", "--signature", "peek"]
    assert main([str(tmp_path / "m.tflite"), *chosen, "--check", "-o", str(tmp_path), "--name", "net"]) == 0
    (tmp_path / "main.c").write_text("""
        #include <stdio.h>
        #include "net.h"
        static uint8_t arena[NET_ARENA_SIZE] __attribute__((aligned(NET_ARENA_ALIGNMENT)));
        int main(void) {
          net_init(arena);
          *net_push_input_new_value(arena) = 7;
          if (net_push_invoke(arena)) return 1;
          *net_peek_input_new_value(arena) = 10;
          if (net_peek_invoke(arena)) return 1;
          for (int i = 0; i < NET_PEEK_OUTPUT_LINE_ELEMENTS; i++) printf("%g ", net_peek_output_line(arena)[i]);
        }
    """)
    tool_output("cc", "-Wall", "-Werror", *tmp_path.glob("*.c"), "-o", tmp_path / "main")
    assert tool_output(tmp_path / "main").split() == ["20", "30", "40", "70"]
    summary = planner.plan(model(), signatures=BOTH).summary
    assert summary.flash["weights"] < 1.1 * 4 * WIDTH**2
    assert 16 <= summary.composition["state"] < 32


def test_several_share_their_variables_in_python(tmp_path):
    planner.plan(model(), signatures=BOTH, target="python").write(tmp_path, "net")
    spec = importlib.util.spec_from_file_location("net", tmp_path / "net.py")
    net = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(net)
    push = net.Model(name="push")
    peek = net.Model(push.arena, "peek")
    for entry, value in ((push, 7), (peek, 10)):
        entry.input("new value").array()[:] = value
        entry.invoke()
    assert peek.output("line").array().tolist() == [20, 30, 40, 70]
    with pytest.raises(KeyError, match="line, dense"):
        peek.output("other")


def test_they_share_it_among_named_arenas_too():
    push, peek = planner.plan(model(), signatures=BOTH, arena=["fast=300", "slow=4k"]).executables
    assert [port.offset for port in push.state] == [port.offset for port in peek.state] != []


def test_an_input_is_resized_by_its_signature_name():
    plan = planner.plan(model(), signatures=BOTH, input_shapes=[f"features=3x{WIDTH}"])
    assert [each["outputs"][1]["shape"] for each in plan.to_json()["models"]] == [[3, WIDTH]] * 2


def test_the_verifier_refuses_a_shared_variable_in_two_places():
    push, peek = planner.plan(model(), signatures=BOTH).executables
    moved = replace(peek, state=tuple(replace(port, offset=port.offset + 4) for port in peek.state))
    with pytest.raises(VerificationError, match="two places"):
        verify_state([push, moved])


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"signatures": "pop"}, InputError, "no signature 'pop'; the file has 'push', 'peek'"),
        ({"signatures": ["push", "push"]}, InputError, "given twice"),
        ({"signatures": "peek", "target": "tflite"}, UnsupportedError, "only a file's first subgraph"),
    ],
)
def test_refusals(options, error, message):
    with pytest.raises(error, match=re.escape(message)):
        planner.plan(model(), **options)


def test_the_first_can_be_planned_for_tflite_micro():
    assert planner.plan(model(), signatures="push", target="tflite", cpu="host").check()

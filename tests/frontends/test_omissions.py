"""Nothing in a file that could change a result passes in silence."""

from unittest.mock import Mock

import pytest
from ai_edge_litert import schema_py_generated as schema

import planner
from planner.frontends import load_bytes
from tests.support import Builder


def dense():
    b = Builder()
    b.dense(b.input((1, 8)), 4)
    return b


def with_new_field(table, slot=30):
    pack = table.Pack

    def extended(builder):
        def longer(count):
            builder.StartObject(slot + 1)
            builder.PrependInt8Slot(slot, 1, 0)

        return pack(Mock(wraps=builder, StartObject=longer))

    table.Pack = extended


def quant_spec(b):
    b.graph.operators[0].builtinOptions.quantSpec = [1, 2]


def shapeless_output(b):
    b.custom("Find", [b.input((1, 4))], ())


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (quant_spec, "FULLY_CONNECTED sets the option quant_spec"),
        (lambda b: with_new_field(b.graph.operators[0].builtinOptions), "sets the option field 30"),
        (lambda b: with_new_field(b.graph.tensors[0].quantization), "is quantised with field 30"),
        (shapeless_output, "whose shape the file does not store"),
    ],
)
def test_an_unknown_is_refused_or_passed_on_with_a_note(edit, cause):
    b = dense()
    edit(b)
    with pytest.raises(planner.UnsupportedError, match=cause):
        planner.plan(b.build())
    assert any(cause in note for note in planner.plan(b.build(), target="tflite").summary.notes)


def test_an_empty_quant_spec_and_a_scalar_are_no_unknowns():
    b = dense()
    b.graph.operators[0].builtinOptions.quantSpec = []
    b.custom("Count", [b.input((1, 4))], ()).table.hasRank = True
    assert load_bytes(b.build()).unknowns == ()


def test_a_new_field_of_a_tensor_gets_a_note():
    b = Builder()
    b.op("RELU", [b.input((1, 8), "float32")])
    with_new_field(b.graph.tensors[0])
    assert planner.plan(b.build()).summary.notes == ("Field 30 of tensor 0 is newer than arenaplan, and is ignored.",)


def test_a_second_signature_is_named():
    b = dense()
    b.build()
    b.model.subgraphs.append(b.graph)
    b.model.signatureDefs = [
        schema.SignatureDefT(signatureKey=key, subgraphIndex=index) for index, key in enumerate(["decode", "encode"])
    ]
    (note,) = planner.plan(b.build()).summary.notes
    assert note.endswith("not its other signature: 'encode'. --signature chooses one or several.")


def test_custom_options_after_the_flatbuffer_are_read():
    b = Builder()
    b.custom("Scale", [b.input((1, 4))])
    b.graph.operators[0].largeCustomOptionsOffset, b.graph.operators[0].largeCustomOptionsSize = 4096, 8
    file = b.build().ljust(4096, b"\0") + b"ABCDEFGH"
    assert load_bytes(file).graph.nodes[0].options["custom_options"] == b"ABCDEFGH"
    with pytest.raises(planner.InputError, match="truncated"):
        load_bytes(file[:-1])


def test_arithmetic_cannot_give_a_resource():
    b = Builder()
    x = b.input((1, 4))
    b.op("SUB", [x, x], b.tensor((1, 4), "resource"))
    with pytest.raises(planner.InputError, match="SUB cannot take or give a resource"):
        planner.plan(b.build(), target="tflite", cpu="cortex-m55")

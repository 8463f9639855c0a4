"""What a planned file keeps of the original, and the sources that come with it."""

import io
import shutil
import subprocess
import zipfile
from unittest.mock import Mock

import flatbuffers
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

from planner.ir.errors import InputError
from tests.support import Builder, run_tflm
from tests.support.planned_files import assert_runs, planned

NEW_SLOT = 20


def dense():
    b = Builder()
    b.tensor((4096,), name="orphan")
    x = b.input((1, 9), "float32", name="in")
    y = b.dense(b.dense(b.op("QUANTIZE", [x], b.tensor((1, 9), scale=0.01)), 5), 3)
    b.outputs(b.op("DEQUANTIZE", [y], b.tensor((1, 3), "float32", name="out")))
    return b


def add_metadata(b, name, data):
    entry, buffer = schema.MetadataT(), schema.BufferT()
    entry.name, entry.buffer, buffer.data = name, len(b.model.buffers), np.frombuffer(data, np.uint8)
    b.model.buffers.append(buffer)
    b.model.metadata = [*(b.model.metadata or []), entry]
    return entry


def add_signature(b, key, graph):
    signature = schema.SignatureDefT()
    signature.signatureKey, signature.subgraphIndex = key, graph.index
    signature.inputs, signature.outputs = [schema.TensorMapT()], [schema.TensorMapT()]
    signature.inputs[0].name, signature.inputs[0].tensorIndex = "x", graph.graph.inputs[0]
    signature.outputs[0].name, signature.outputs[0].tensorIndex = "y", graph.graph.outputs[0]
    b.model.signatureDefs = [*(b.model.signatureDefs or []), signature]
    return signature


def metadata_of(file):
    model = schema.ModelT.InitFromPackedBuf(file, 0)
    return [(entry.name, bytes(model.buffers[entry.buffer].data)) for entry in model.metadata]


def test_metadata_stays_and_old_plans_go():
    b = dense()
    b.model.description = "mine"
    count = len(b.graph.tensors)
    overlapping = np.array([0, 0, count, *[0] * count], np.int32).tobytes()
    for name, data in (("OfflineMemoryAllocation", overlapping), ("labels", b"abc")) * 2:
        add_metadata(b, name, data)
    _, file = assert_runs(b.build(), judge=lambda _, inputs: run_tflm(dense().build(), inputs))
    entries = metadata_of(file)
    assert [name for name, _ in entries] == [b"OfflineMemoryAllocation", b"labels", b"labels", b"arenaplan"]
    assert entries[1][1] == b"abc" and schema.Model.GetRootAs(file, 0).Description() == b"mine"


@pytest.mark.parametrize("edit", ["plan removed", "output added"])
def test_a_planned_file_that_was_edited_is_planned_again(edit):
    b = Builder()
    b.model = schema.ModelT.InitFromPackedBuf(planned(dense().build())[1], 0)
    b.graph, plan = b.model.subgraphs[0], b.model.metadata[0]
    b.graph.outputs = [*b.graph.outputs, *(operator.outputs[0] for operator in b.graph.operators[:-1])]
    b.model.metadata.remove(plan)
    unplanned = b.build()
    b.model.metadata += [plan] * (edit == "output added")
    assert_runs(b.build(), judge=lambda _, inputs: run_tflm(unplanned, inputs))


def test_signatures_follow_their_tensors():
    b = dense()
    other = b.subgraph()
    other.tensor((7,))
    other.outputs(other.op("NEG", [other.input((2,), "float32")]))
    add_signature(b, "main", b)
    add_signature(b, "other", other)
    model, x = b.build(), np.linspace(-1, 1, 9, dtype=np.float32)[None]
    before, after = Interpreter(model_content=model), Interpreter(model_content=assert_runs(model)[1])
    assert (after.get_signature_runner("main")(x=x)["y"] == before.get_signature_runner("main")(x=x)["y"]).all()
    assert after.get_signature_runner("other")(x=np.float32([1, 2]))["y"].tolist() == [-1, -2]
    integers = Interpreter(model_content=planned(model, int8_io=True)[1]).get_signature_runner("main")
    assert integers(x=np.zeros((1, 9), np.int8))["y"].dtype == np.int8


@pytest.mark.parametrize("stale", [0, 3, 99])
def test_a_stale_signature_is_pointed_at_the_output(stale):
    b = dense()
    add_signature(b, "main", b).outputs[0].tensorIndex = stale
    model = schema.ModelT.InitFromPackedBuf(assert_runs(b.build())[1], 0)
    assert [port.tensorIndex for port in model.signatureDefs[0].outputs] == list(model.subgraphs[0].outputs)


@pytest.mark.parametrize("damage", ["signature", "metadata"])
def test_damaged_references_are_refused(damage):
    b = dense()
    if damage == "signature":
        add_signature(b, "main", b).subgraphIndex = 99
    else:
        add_metadata(b, "labels", b"abc").buffer = 99
    with pytest.raises(InputError, match=damage):
        planned(b.build())


def test_weights_are_inlined_and_aligned():
    b = dense()
    reference, weights, outside = b.build(), b.model.buffers[1].data.tobytes(), schema.BufferT()
    b.model.buffers[1], outside.offset, outside.size = outside, 5001, len(weights)
    model = b.build().ljust(5001, b"\0") + weights
    _, file = assert_runs(model, judge=lambda _, inputs: run_tflm(reference, inputs))
    root = schema.Model.GetRootAs(file, 0)
    start = np.frombuffer(file, np.uint8).ctypes.data
    places = [root.Buffers(i).DataAsNumpy().ctypes.data - start for i in range(1, root.BuffersLength())]
    assert len(places) == 6 and not any(place % 16 for place in places)


@pytest.mark.parametrize("counts_from_file_start", [False, True])
def test_an_appended_zip_stays_valid(counts_from_file_start):
    model = dense().build()
    stream = io.BytesIO(model if counts_from_file_start else b"")
    with zipfile.ZipFile(stream, "a") as archive:
        archive.writestr("labels.txt", "cat\ndog\n")
        archive.writestr("more.txt", "x")
    _, file = assert_runs(stream.getvalue() if counts_from_file_start else model + stream.getvalue())
    with zipfile.ZipFile(io.BytesIO(file)) as archive:
        assert archive.read("labels.txt") == b"cat\ndog\n" and archive.read("more.txt") == b"x"
        stored = int.from_bytes(file[-6:-2], "little")
        assert stored == archive.start_dir - (0 if counts_from_file_start else archive.infolist()[0].header_offset)


def with_new_fields(table, text):
    """Makes the table write a small number, a byte and a string in slots that no schema has."""
    pack = table.Pack

    def extended(builder):
        string = builder.CreateString(text)

        def longer(count):
            builder.StartObject(NEW_SLOT + 3)
            builder.PrependInt32Slot(NEW_SLOT, 8, 0)
            builder.PrependInt8Slot(NEW_SLOT + 1, -3, 0)
            builder.PrependUOffsetTRelativeSlot(NEW_SLOT + 2, string, 0)

        return pack(Mock(wraps=builder, StartObject=longer))

    table.Pack = extended


@pytest.mark.parametrize("text", ["from the future", ""])
def test_fields_newer_than_the_schema_survive(text):
    b = Builder()
    b.dense(b.input((1, 200)), 100)
    with_new_fields(b.graph.operators[0].builtinOptions, text)
    with_new_fields(b.graph.tensors[0], text)
    model = b.build()
    _, file = assert_runs(model)
    graph = schema.Model.GetRootAs(file, 0).Subgraphs(0)
    for table in (graph.Tensors(0)._tab, graph.Operators(0).BuiltinOptions()):
        number, byte, string = (table.Pos + table.Offset(4 + 2 * (NEW_SLOT + i)) for i in range(3))
        assert table.Get(flatbuffers.number_types.Int32Flags, number) == 8
        assert table.Get(flatbuffers.number_types.Int8Flags, byte) == -3
        assert table.String(string) == text.encode()
    assert len(file) < len(model) + 2000


PROGRAM = r"""
#include <cstdint>
#include <cstdio>
#include "net.h"
struct Resolver {
  int AddFullyConnected() { return std::puts("dense") < 0; }
  int AddPadV2() { return std::puts("pad") < 0; }
  int AddRfft() { return std::puts("rfft") < 0; }
  int AddCustom(const char *name, const int *) { return std::puts(name) < 0; }
};
int main() {
  Resolver resolver;
  const int registration = 0;
  if (!net_register_ops(resolver, &registration) || std::uintptr_t(net_model) % 16) return 1;
  std::printf("%d %d\n", NET_ARENA_SIZE, NET_OP_COUNT);
  std::fwrite(net_model, 1, sizeof net_model, stdout);
}
"""


@pytest.mark.skipif(not shutil.which("g++"), reason="g++ is not installed")
def test_the_sources_hold_the_file_the_size_and_the_operators(tmp_path):
    b, name = Builder(), 'a"*/\\??/é1'
    x = b.op("PADV2", [b.dense(b.dense(b.input((1, 4)), 4), 4), [[0, 0], [1, 1]]], (1, 6))
    b.custom(name, [b.custom("SignalRfft", [x])])
    plan, file = planned(b.build())
    plan.write(tmp_path, "net")
    (tmp_path / "main.cc").write_text(PROGRAM)
    strict = ["-Wall", "-Wextra", "-Werror", "-pedantic"]
    subprocess.run(["gcc", "-std=c99", *strict, "-c", "net.c"], cwd=tmp_path, check=True)
    subprocess.run(["g++", "-std=c++11", *strict, "main.cc", "net.o"], cwd=tmp_path, check=True)
    printed = subprocess.run([tmp_path / "a.out"], capture_output=True, check=True).stdout
    assert printed == f"rfft\n{name}\ndense\npad\n{plan.arena_bytes} 4\n".encode() + file

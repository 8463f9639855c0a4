"""--check passes what is right, and names the first tensor of what is wrong."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import planner
from planner.frontends import load_bytes
from planner.pipeline import result
from planner.pipeline.check import references
from planner.pipeline.check.tolerance import Tolerance
from tests.support import Builder, moves
from tests.support.samples import chain, cnn, saved
from tests.support.stateful import assign, handle, read

pytest.importorskip("tflite_micro", reason="the tflite-micro wheel (Linux x86-64) is not installed")


@pytest.fixture
def no_wheel(monkeypatch):
    monkeypatch.setattr(references, "has_wheel", lambda: False)


def streamed():
    b = Builder()
    return b.build(b.conv(b.conv(b.conv(b.input((1, 12, 6, 2)), 8, 3), 8, 3), 2, 3))


def damaged(files, pattern, replacement, name="net.c"):
    text, count = re.subn(pattern, replacement, files[name].decode(), count=1, flags=re.S)
    assert count
    return {**files, name: text.encode()}


def with_wrong_weight(files):
    """One weight of the depthwise layer."""
    return damaged(files, r"(DEPTHWISE_CONV_2D.*?weights\w* = \{\s*)(-?\d+)", lambda m: f"{m[1]}{int(m[2]) ^ 64}")


@pytest.mark.parametrize(
    ("options", "subject", "tensors"),
    [
        (["--feed-rows"], "the emitted code", 3),
        (["--target", "python"], "the emitted code", 3),
        (["--target", "python", "--cpu", "generic", "--feed-rows"], "the emitted code", 3),
        (["--target", "tflite", "--cpu", "host"], "the planned file", 1),
    ],
)
def test_every_target_is_held_against_tflite_micro(run, options, subject, tensors):
    status, text, _ = run(saved("net.tflite", streamed()), "--check", "--effort", "0.05", *options)
    assert status == 0
    assert f"net: {subject} matches TFLite Micro on {tensors} tensor" in " ".join(text.split())


def test_models_that_share_an_arena_are_each_checked():
    assert [check.tensors for check in planner.plan([chain(2), chain(3)]).check()] == [2, 3]


@pytest.mark.parametrize("reference", ["TFLite Micro", "an unshared plan"])
def test_a_wrong_weight_is_traced_to_its_tensor_and_nothing_is_written(run, monkeypatch, request, reference):
    if reference != "TFLite Micro":
        request.getfixturevalue("no_wheel")
    render = result._render
    monkeypatch.setattr(result, "_render", lambda *arguments: with_wrong_weight(render(*arguments)))
    status, output, errors = run(saved("net.tflite", cnn()), "--check", "-o", "out", "--report", "map.html")
    assert (status, output) == (3, "")
    assert re.search(rf"first to differ from {reference} is tensor \d+ 'narrow'.*operator 1 DEPTHWISE_CONV_2D", errors)
    assert [path.name for path in Path().iterdir()] == ["net.tflite"]


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("arena[NET_ARENA_SIZE] ^= 1;", "outside its arena"),
        ("__builtin_trap();", "died"),
        ("return 7;", "returned 7"),
        ("return 0;", "did not make the calls"),
        ("for (volatile int on = 1; on;) {}", "no progress for 1 s"),
    ],
)
def test_code_that_misbehaves_fails_the_check(fault, said):
    plan = planner.plan(chain(1))
    files = damaged(plan.files("net"), "  return net_rt_invoke", rf"{fault}\g<0>")
    with pytest.raises(planner.VerificationError, match=said):
        replace(plan, _render=lambda _: files).check(timeout=1 if "progress" in said else None)


def test_a_wrong_planned_file_fails_the_check():
    plan, other = planner.plan(chain(2), target="tflite"), Builder(seed=1)
    files = {"net.tflite": other.build(other.conv(other.input((1, 4, 4, 4)), 5))}
    with pytest.raises(planner.VerificationError, match="first to differ from TFLite Micro"):
        replace(plan, _render=lambda _: files).check()


def test_it_says_why_it_used_an_unshared_plan(no_wheel, run):
    [check] = json.loads(run(saved("net.tflite", chain(2)), "--check", "--json")[1])["checks"]
    assert (check["reference"], check["tensors"]) == ("an unshared plan", 2)
    assert "not installed" in check["why_not_tflite_micro"]
    assert "arenaplan[check]" in run("net.tflite", "--check", "--target", "tflite")[2]


def test_what_tflite_micro_cannot_run_gets_an_unshared_plan():
    b = Builder()
    [refused] = planner.plan(b.build(b.conv(b.input((1, 4, 4, 2), "uint8"), 2))).check()
    [resized] = planner.plan(chain(1), input_shapes=["1x6x5x4"]).check()
    assert refused.reference == resized.reference == "an unshared plan"
    assert "cannot run the model" in refused.why_not_tflite_micro


def test_an_unshared_plan_has_variables_and_delay_lines(no_wheel):
    b = Builder()
    x, line, last = b.input((1, 2, 1, 4)), handle(b, "line"), handle(b, "last")
    window = moves.concatenate(b, [read(b, line, x, (1, 3, 1, 4)), x], 1)
    assign(b, line, moves.box(b, window, [0, 2, 0, 0], [-1] * 4))
    y = b.depthwise(window, (3, 1))
    total = b.add(read(b, last, y), y)
    assign(b, last, y)
    [check] = planner.plan(b.build(total)).check()
    assert (check.reference, check.tensors) == ("an unshared plan", 3)


def test_tflite_micro_judges_a_file_with_a_stale_stored_shape():
    b = Builder()
    y = b.conv(b.input((1, 4, 4, 2)), 2)
    z = b.conv(y, 2)
    y.table.shape = [1, 1, 1, 2]
    [check] = planner.plan(b.build(z)).check()
    assert (check.reference, check.tensors) == ("TFLite Micro", 2)


def test_a_file_that_needs_rewriting_and_a_missing_kernel_gets_an_unshared_plan():
    b = Builder()
    y = b.op("GELU", [b.input((1, 4), "float32")])
    y.table.shape = [1, 1]
    [check] = planner.plan(b.build(y)).check()
    assert "no kernel for GELU" in check.why_not_tflite_micro


def test_a_sum_that_cancels_may_differ_by_the_rounding_of_its_terms():
    b = Builder()
    graph = load_bytes(b.build(b.op("MEAN", [b.input((1, 2), "float32"), [1]], (1,)))).graph
    [terms], [mean] = graph.inputs, graph.outputs

    def allowed(*values):
        expected = {terms: np.float32(values).tobytes(), mean: np.mean(values, dtype=np.float32).tobytes()}
        return Tolerance(graph, has_state=False).allowed(expected)[mean]

    assert allowed(50, -50) == pytest.approx(50e-6)
    assert allowed(50, 10) == pytest.approx(30e-4)


def test_supplied_inputs_are_the_ones_run(run):
    b = Builder()
    index = b.input((1,), "int32", name="index")
    saved("net.tflite", b.build(b.op("GATHER", [b.constant([1.0, 2.0, 3.0]), index], b.tensor((1,), "float32"))))
    np.save("valid.npy", np.array([[0], [2], [1]], ">i4"))
    assert "in each of 3 runs" in " ".join(run("net.tflite", "--check-input", "valid.npy")[1].split())
    status, _, errors = run("net.tflite", "--check-input", saved("far.bin", np.array([1, 3], "<i4").tobytes()))
    assert status == 2
    assert "outside a tensor" in errors


def test_a_divisor_of_zero_is_named_as_that():
    b = Builder()
    b.op("FLOOR_DIV", [[6], b.input((1,), "int32")])
    with pytest.raises(planner.InputError, match="divide by zero"):
        planner.plan(b.build()).check([np.zeros(1, np.int32)])


@pytest.mark.parametrize(
    ("samples", "cause"),
    [
        ([np.zeros((1, 16, 16, 3))], "holds float64"),
        ([np.zeros(700, np.int8)], "no whole number of samples"),
        ([np.zeros((1, 3, 16, 16), np.int8)], "transpose or reshape"),
        ([np.zeros(768, np.int8)] * 2, "once for each"),
        (["missing.npy"], "cannot read"),
    ],
)
def test_inputs_that_do_not_suit_are_refused(samples, cause):
    with pytest.raises(planner.InputError, match=cause):
        planner.plan(cnn(), arena="8k", effort=0.01).check(samples)


def test_agreeing_on_nan_is_no_pass(run):
    b = Builder()
    x = b.input((1, 40), "float32")
    saved("net.tflite", b.build(b.op("SUM", [b.op("LOG", [x]), [1]], (1,))))
    np.save("negative.npy", -np.ones((1, 40), np.float32))
    np.save("mixed.npy", np.array([[-1] * 40, [2] * 40], np.float32))
    status, _, errors = run("net.tflite", "--check-input", "negative.npy")
    assert status == 2
    assert "compared nothing" in errors
    assert run("net.tflite", "--check-input", "mixed.npy")[0] == 0


@pytest.mark.parametrize("seconds", ["0", "nan", "inf"])
def test_a_timeout_must_be_a_time(run, seconds):
    status, _, errors = run(saved("net.tflite", chain(1)), "--check-timeout", seconds)
    assert status == 2
    assert "above 0" in errors


@pytest.mark.parametrize(("noise", "fails"), [("1.00002f", False), ("1.01f", True)])
def test_floats_that_round_to_the_next_step_are_no_failure(noise, fails):
    b = Builder()
    product = b.op("MUL", [b.input((1, 2), "float32"), [[1.0, 3.0]]])
    b.op("CUMSUM", [b.op("QUANTIZE", [product], b.tensor((1, 2), scale=1.0)), 1])
    plan = planner.plan(b.build())
    scaled = f"((float *)(void *)(arena + NET_INPUT_0_OFFSET))[0] *= {noise};"
    files = damaged(plan.files("net"), "  return net_rt_invoke", rf"{scaled}\g<0>")
    plan, near_a_tie, clear = replace(plan, _render=lambda _: files), [10.4999, 1], [10.0, 1]
    if fails:
        with pytest.raises(planner.VerificationError, match="MUL"):
            plan.check([np.array([near_a_tie, clear], np.float32)])
        return
    assert plan.check([np.array([near_a_tie, clear], np.float32)])[0].tensors == 3
    with pytest.raises(planner.InputError, match="compared nothing"):
        plan.check([np.array(near_a_tie, np.float32)])

"""Each pair of the command's options works together, or is refused with a reason and leaves nothing behind."""

import itertools
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from planner.cli.arguments import command_parser
from planner.cli.terminal import BAD_INPUT, DOES_NOT_FIT, FITS
from tests.frontends.onnx.models import Net
from tests.pipeline.test_signatures import sign
from tests.support import Builder
from tests.support.samples import saved

BANKS = "--arena fast=64 --arena slow=8k:2"
CHOICES = (
    *("--arena 8k", "--arena 8", BANKS, f"{BANKS} --pin input0=slow", "--flash 1m", "--flash 1k", "--flash-waits 3"),
    *("--cpu cortex-m4", "--mhz 80", "--step-cycles 6000", "--solver cp-sat", "--effort 0.1"),
    *("--target python --cpu generic", "--target tflite", "--target tflite --kernels reference --custom-op-bytes 16"),
    *("--input-shape 1x2x6x4", "--signature main", "--keep-inputs", "--align-ports 32", "--feed-rows", "--int8-io"),
    *("--channels-last", "--hop 1 --time-axis 2", "--custom-op Mine", "--quantize samples.npy"),
    *("--json --name net", "--report map.html", "--dump passes"),
)
NEEDED_BY = {"--custom-op Mine": "custom.tflite", "--quantize samples.npy": "net.onnx"}
NOT_PAIRED = {"--help", "--version", "--cmake-dir", "-o", "--check", "--check-input", "--check-timeout"}
"""Every run has `-o`. A check takes a compiler's time, so each option's own tests run it."""
SHAPE = (1, 2, 4, 4)


def channels_first(custom=False) -> bytes:
    b = Builder()
    floats = b.input(SHAPE, "float32")
    x = b.op("QUANTIZE", [floats], b.tensor(SHAPE, scale=0.1))
    x = b.conv(b.op("TRANSPOSE", [x, [0, 2, 3, 1]], b.like(x, (1, 4, 4, 2))), 2, 3)
    x = b.custom("Mine", [x], b.like(x)) if custom else x
    sign(b, "main", {"image": floats}, {"scores": b.op("DEQUANTIZE", [x], b.tensor(x.shape, "float32"))})
    return b.build()


def write_inputs():
    net = Net()
    saved("net.onnx", net.build(net.Conv(net.input(list(SHAPE)), net.weights(2, 2, 3, 3), pads=[1, 1, 1, 1])))
    saved("net.tflite", channels_first())
    saved("custom.tflite", channels_first(custom=True))
    np.save("samples.npy", np.random.default_rng(0).random((8, *SHAPE[1:]), np.float32))


def test_every_option_is_paired():
    options = {action.option_strings[-1] for action in command_parser()._actions if action.option_strings}
    assert options - NOT_PAIRED == {word for choice in CHOICES for word in choice.split() if word.startswith("--")}


@pytest.mark.parametrize("choice", CHOICES)
def test_an_option_works_alone_and_with_each_later_one_or_says_why_not(run, choice):
    write_inputs()
    inputs = set(Path().iterdir())
    for other in ("", *itertools.islice(CHOICES, CHOICES.index(choice) + 1, None)):
        if other.split()[:1] == choice.split()[:1]:
            continue
        words = f"{choice} {other}".split()
        status, text, errors = run(NEEDED_BY.get(other) or NEEDED_BY.get(choice, "net.tflite"), *words, "-o", "out")
        written = set(Path().iterdir()) - inputs
        assert status in (FITS, DOES_NOT_FIT, BAD_INPUT) if other else status in (FITS, DOES_NOT_FIT), (words, errors)
        assert Path("out").exists() == (status == FITS), words
        if status == BAD_INPUT:
            assert errors.count("\n") == 1 and ("--" in errors or "samples.npy" in errors), (words, errors)
            assert not written, words
        elif "--json" in words:
            assert json.loads(text)["fits"] == (status == FITS), words
        else:
            assert text.count("\n") <= 36, (words, text)
        for path in written:
            shutil.rmtree(path) if path.is_dir() else path.unlink()

"""The Signal family and CIRCULAR_BUFFER give TFLite Micro's bytes, run after run."""

import numpy as np
import pytest

import planner
from tests.support import Builder, audio, check_plan, random_inputs, run_plan, run_tflm
from tests.support.judges import in_child, tflm_runtime
from tests.targets.python.scripts import loaded


def everything(b):
    """Every result is an output."""
    b.graph.outputs = [index for operator in b.graph.operators for index in operator.outputs]
    return b.build()


def wide_inputs(model, runs):
    """Integers of every length, so that each octave and each overflow is met."""
    rng = np.random.default_rng(1)

    def wide(x):
        if x.dtype.kind == "f" or not x.shape:
            return x if x.shape else np.abs(x) % 16
        bits = rng.integers(0, 256, x.nbytes, np.uint8).view(x.dtype).reshape(x.shape)
        return bits >> rng.integers(0, 8 * x.itemsize, x.shape).astype(x.dtype)

    return [[np.asarray(wide(x)) for x in inputs] for inputs in random_inputs(model, runs)]


@pytest.mark.parametrize("dtype", ["int16", "int32", "float32"])
def test_transforms_of_every_radix_round_alike(dtype):
    b = Builder()
    for length in (4, 6, 8, 10, 16, 18, 50, 60, 256, 400, 512):
        audio.fft(b, audio.samples(b, 2, max(length - 3, 1), dtype=dtype), length)
        audio.fft(b, audio.samples(b, 2, length + 2, dtype=dtype), length, inverse=True)
    model = b.build()
    inputs = random_inputs(model, 2) + wide_inputs(model, 2)
    check_plan(planner.plan(model), model, inputs=inputs, tolerance=0)


def channel_operators():
    b = Builder()

    def levels(dtype="uint32"):
        return audio.samples(b, 301, dtype=dtype)

    audio.window(b, audio.samples(b, 3, 17), shift=9)
    audio.auto_scale(b, audio.samples(b, 3))
    audio.energy(b, audio.samples(b, 40), 0, 20)
    audio.filter_bank(b, levels(), 30, first_bin=4)
    audio.square_root(b, levels("uint64"), audio.samples(b, dtype="int32"))
    audio.subtract_noise(b, levels())
    audio.subtract_noise(b, levels(), clamping=True)
    audio.pcan(b, levels(), levels(), b.rng.integers(-32768, 32768, 125))
    audio.pcan(b, levels(), levels())
    audio.log(b, levels())
    audio.log(b, levels(), scale=2500, bits=0)
    return b.build()


@pytest.mark.parametrize("board", ["host", "cortex-m0plus"])
def test_channels_of_every_magnitude(board):
    model = channel_operators()
    inputs = wide_inputs(model, 12)
    for run, peaks in enumerate(([0, 0, 0], [9, -32768, 5], [1, 2, -32768], [-16384, 3, 1])):
        inputs[run][1][:] = peaks
    inputs[0][4][:4] = 0, 2**32 - 1, 2**32, 2**64 - 1
    check_plan(planner.plan(model, cpu="generic"), model, board=board, inputs=inputs)


def test_streams_keep_their_state():
    b = Builder()
    for length in (0, 3, 7, 19):
        audio.delay(b, audio.samples(b, 2, 7), length)
    for dtype in ("int16", "float32"):
        for step in (2, 5, 9):
            audio.overlap_add(b, audio.samples(b, 2, 3, 9, dtype=dtype), step)
    for size, step in ((4, 4), (11, 4), (30, 2)):
        audio.framer(b, audio.samples(b, 2, 8), size, step, prefill=True)
    model = b.build()
    check_plan(planner.plan(model), model, runs=6, tolerance=0)


def test_frames_are_zero_until_they_are_valid():
    b = Builder()
    for size, step in ((3, 4), (8, 4), (11, 4), (30, 2)):
        audio.framer(b, audio.samples(b, 2, 8), size, step, prefill=False)
    for left, right, step in ((0, 0, 1), (2, 0, 1), (1, 2, 2), (2, 1, 4)):
        audio.stacker(b, audio.samples(b, 5), left, right, step)
    model = b.build()
    plan, inputs = planner.plan(model), random_inputs(model, 9)
    for ours, theirs in zip(run_plan(plan, inputs).outputs, run_tflm(model, inputs), strict=True):
        for frames, is_valid, wanted, should_be in zip(ours[::2], ours[1::2], theirs[::2], theirs[1::2], strict=True):
            assert is_valid == should_be
            assert (frames == wanted).all() if is_valid else not frames.ravel()[:3].any()
    assert plan.check()[0].reference == "TFLite Micro"


def test_the_check_ignores_only_the_energies_that_nothing_wrote():
    b = Builder()
    energies = audio.energy(b, audio.window(b, audio.samples(b, 60)), 4, 25)
    model = b.build(energies)
    plan, inputs = planner.plan(model), random_inputs(model, 1)
    [[ours]], [[theirs]] = run_plan(plan, inputs).outputs, run_tflm(model, inputs)
    assert ours.tolist() == [0] * 4 + theirs[4:25].tolist() + [0] * 5
    assert plan.summary.arena_bytes == 120
    assert plan.check()[0].reference == "TFLite Micro"


@pytest.mark.parametrize("cycles", [(1, 1), (2, 3), (None, None)])
def test_a_circular_buffer_ends_the_inference_until_its_stride_is_over(cycles, tmp_path):
    b = Builder()
    first = audio.circular_buffer(b, b.input((1, 1, 2, 4)), 3, cycles[0])
    second = audio.circular_buffer(b, b.conv(first, 4, (3, 1), padding="VALID"), 5, cycles[1])
    model = b.build(b.conv(second, 3, (5, 2), padding="VALID"))
    inputs = random_inputs(model, 13)

    def judge():
        interpreter, results = tflm_runtime().Interpreter.from_bytes(model, arena_size=1 << 20), []
        for [x] in inputs:
            interpreter.set_input(x, 0)
            results.append(None if interpreter.invoke() else interpreter.get_output(0).tobytes())
        return results

    net = loaded(planner.plan(model, target="python"), tmp_path)
    ours, results = net.Model(), []
    for [x] in inputs:
        ours.inputs[0][:] = x.tobytes()
        try:
            ours.invoke()
            results.append(bytes(ours.outputs[0]))
        except net.NotReadyError:
            results.append(None)
    assert results == in_child(judge)
    assert results.count(None) == {1: 0, 2: 11, None: 7}[cycles[0]]
    with pytest.raises(planner.UnsupportedError, match="keeps its state in its output"):
        planner.plan(model, target="tflite")


def test_the_check_runs_a_strided_buffer():
    b = Builder()
    slots = audio.circular_buffer(b, b.input((1, 1, 2, 4)), 3, 2)
    assert planner.plan(b.build(b.conv(slots, 4, (3, 1)))).check()[0].reference == "TFLite Micro"


def test_speech_goes_from_samples_to_a_word_in_one_arena(tmp_path):
    frames, channels = 6, 8
    b = Builder()
    levels = audio.front_end(b, audio.samples(b, 60), 64, channels)
    front = b.build(b.op("CAST", [levels], b.tensor((channels,), "int8")))
    b = Builder()
    back = b.build(b.dense(b.conv(b.input((1, frames, channels, 1)), 4, (3, 3)), 4))
    for name, model in (("front", front), ("back", back)):
        (tmp_path / f"{name}.tflite").write_bytes(model)
    plan = planner.plan([tmp_path / "front.tflite", tmp_path / "back.tflite"], target="python")
    net = loaded(plan, tmp_path / "out")
    arena = bytearray(net.ARENA_SIZE)
    listener, classifier = net.Model(arena, "front"), net.Model(arena, "back")
    inputs = random_inputs(front, 2 * frames)
    expected = np.array([row for [row] in run_tflm(front, inputs)])
    assert len(np.unique(expected)) > channels
    for clip in (slice(frames), slice(frames, None)):  # the noise estimate outlives the classifier's run
        features = b""
        for [x] in inputs[clip]:
            listener.inputs[0][:] = x.tobytes()
            listener.invoke()
            features += bytes(listener.outputs[0])
        assert features == expected[clip].tobytes()
        classifier.inputs[0][:] = features
        classifier.invoke()
        [[scores]] = run_tflm(back, [[expected[clip].reshape(1, frames, channels, 1)]])
        assert bytes(classifier.outputs[0]) == scores.tobytes()
    assert plan.arena_bytes < planner.plan(front).arena_bytes + planner.plan(back).arena_bytes


def _far_channel(b):
    tables = [np.array(values, np.int16) for values in ([1] * 9, [1] * 9, [0, 5], [0, 0], [4, 4])]
    audio.shipped(
        b, "SignalFilterBank", [audio.samples(b, 8, dtype="uint32"), *tables], [((1,), "uint64")], num_channels=1
    )


@pytest.mark.parametrize(
    ("add", "message"),
    [
        (lambda b: audio.fft(b, audio.samples(b, 14), 14), "no prime factor above 5"),
        (lambda b: audio.fft(b, audio.samples(b, 20), 16), "at most 16 samples"),
        (lambda b: audio.energy(b, audio.samples(b, 8), 0, 5), "within 4 bins"),
        (lambda b: audio.window(b, audio.samples(b, 8), shift=40), "shift to be from 0 to 31"),
        (lambda b: audio.window(b, audio.samples(b, 8, dtype="int32")), "has the types int32, int16"),
        (lambda b: audio.framer(b, audio.samples(b, 9), 8, 4, False), "whole steps of 4"),
        (lambda b: audio.stacker(b, audio.samples(b, 4), 1, 0, 3), "stacker_step"),
        (lambda b: b.custom("SignalDelay", [audio.samples(b, 4)]), "give no delay_length"),
        (lambda b: audio.shipped(b, "SignalDelay", [audio.samples(b, 4)], [((3,), "int16")], delay_length=1), r"\[4\]"),
        (_far_channel, "each channel to lie within"),
    ],
)
def test_what_would_run_off_a_tensor_is_refused(add, message):
    b = Builder()
    add(b)
    with pytest.raises(planner.InputError, match=message):
        planner.plan(b.build())

import numpy as np
import pytest

import planner
from planner.ir.errors import InputError, UnsupportedError
from tests.support import Builder, assert_matches


def spectrum(b, shape, lengths):
    out = b.tensor((*shape[:-2], lengths[0], lengths[1] // 2 + 1), "complex64")
    return b.op("RFFT2D", [b.input(shape, "float32"), list(lengths)], out)


def part(b, op, z):
    return b.op(op, [z], b.tensor(z.shape, "float32"))


@pytest.mark.parametrize("board", ["host", "cortex-m4"])
def test_planes_are_cropped_padded_and_transformed(board):
    b = Builder()
    forms = [((3, 1, 400), (1, 512)), ((2, 3, 5, 9), (4, 8)), ((3, 3), (8, 4)), ((2, 16, 2), (16, 2)), ((1, 2), (1, 2))]
    for z in (spectrum(b, *form) for form in forms):
        for op in ("REAL", "IMAG", "COMPLEX_ABS"):
            part(b, op, z)
    inputs = [[b.rng.normal(size=shape).astype(np.float32) for shape, _ in forms]]

    def judge(*values):
        spectra = (np.fft.rfft2(x, lengths) for x, (_, lengths) in zip(values, forms, strict=True))
        return [take(z).astype(np.float32) for z in spectra for take in (np.real, np.imag, np.abs)]

    assert_matches(b.build(), judge, board, inputs=inputs)


def test_a_spectrogram_matches_litert_and_its_spectrum_is_never_whole():
    b = Builder()
    z = b.reshape(spectrum(b, (40, 1, 64), (1, 64)), (1, 40, 33))
    plan = assert_matches(b.build(part(b, "COMPLEX_ABS", z)), "litert")
    assert plan.arena_bytes < 40 * 64 * 4 + 1024


def test_a_spectrum_can_be_sliced_turned_and_an_output():
    b = Builder()
    z = b.op("SLICE", [spectrum(b, (3, 1, 16), (1, 16)), [0, 0, 1], [3, 1, 5]], (3, 1, 5))
    z = b.op("TRANSPOSE", [z, [2, 1, 0]], (5, 1, 3))
    model = b.build(z)

    def judge(x):
        return [np.ascontiguousarray(np.fft.rfft(x)[..., 1:6].T).astype(np.complex64)]

    assert assert_matches(model, judge).check()


@pytest.mark.parametrize("size", [1e-30, 1e30])
def test_magnitudes_span_the_range_of_floats(size):
    b = Builder()
    model = b.build(part(b, "COMPLEX_ABS", spectrum(b, (1, 8), (1, 8))))
    assert_matches(model, "litert", inputs=[[(b.rng.normal(size=(1, 8)) * size).astype(np.float32)]])


def test_other_lengths_and_other_complex_arithmetic_are_refused():
    b = Builder()
    with pytest.raises(InputError, match="powers of two"):
        planner.plan(b.build(spectrum(b, (1, 12), (1, 12))))
    b = Builder()
    z = spectrum(b, (1, 8), (1, 8))
    with pytest.raises(UnsupportedError, match=r"MUL on .*complex64.*magnitude"):
        planner.plan(b.build(b.op("MUL", [z, z])))

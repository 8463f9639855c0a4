import numpy as np
import pytest

from tests.support import Builder, assert_matches

EVERY_VALUE = np.arange(-32768, 32768).astype(np.int16).reshape(64, 1024)


@pytest.mark.parametrize("scales", [(1.2e-4, 4e-4), (3e-5, 1e-4), (7e-4, 2e-3)])
def test_every_value_matches_litert(scales):
    b = Builder()
    x, positive, negatable = (b.input(EVERY_VALUE.shape, "int16", scales[0]) for _ in range(3))
    for op, options in [("EXP", {}), ("LOG", {}), ("GELU", {}), ("GELU", {"approximate": True})]:
        b.op(op, [x], b.like(x, scale=scales[1]), **options)
    b.op("SQRT", [positive], b.like(x, scale=scales[1]))
    b.op("NEG", [negatable])
    inputs = [[EVERY_VALUE, np.maximum(EVERY_VALUE, 0), np.maximum(EVERY_VALUE, -32767)]]
    # LiteRT fills its tables with its C library's floats, whose last bit can round a sample the other way.
    assert_matches(b.build(), "litert", inputs=inputs, tolerance=1)


@pytest.mark.parametrize("op", ["EXP", "LOG", "GELU", "SQRT", "NEG"])
def test_a_folded_constant_equals_what_the_kernel_gives(op):
    b = Builder()
    values = EVERY_VALUE[:, ::255]
    x = b.input(values.shape, "int16", 0.01)
    results = [b.op(op, [source], b.like(x, scale=0.003)) for source in (x, b.constant(values, scale=x.scale))]
    model = b.build(b.op("EQUAL", results, b.tensor(x.shape, "bool")))
    assert_matches(model, lambda x: [np.ones(x.shape, bool)], inputs=[[values]])

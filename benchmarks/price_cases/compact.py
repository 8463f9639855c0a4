"""Layers with compact weights: the hybrid kernels, `ap_nibbles`, and every format that `ap_unpack` reads."""

from tests.support.compact import FLOAT_FORMS, INT8_FORMS, CompactBuilder
from tests.support.layers import Builder


def add_layers(plain: Builder) -> None:
    b = CompactBuilder()
    vars(b).update(vars(plain))

    def some(low: int, high: int) -> int:
        return int(b.rng.integers(low, high + 1))

    for b.form in (*FLOAT_FORMS[3:], "offset", *INT8_FORMS):
        dtype = "int8" if b.form in INT8_FORMS else "float32"
        scale = 3 if dtype == "int8" else 1
        b.conv(b.input((1, some(1, 3), some(1, 3), 8 * some(3, 6)), dtype), 4 * some(4, 14) * scale, per_channel=False)
    b.form = "hybrid"
    image = b.input((1, some(2, 4), some(1, 5), some(1, 12)), "float32")
    b.conv(image, some(8, 40), (some(1, 3), some(1, 3)), dilation=some(1, 2))
    b.conv(image, some(8, 20))
    b.dense(b.input((some(1, 3), some(1, 90)), "float32"), some(1, 70))
    b.dense(b.input((1, some(2, 5), some(16, 50)), "float32"), some(1, 15))
    b.lstm(b.input((1, some(1, 4), some(1, 20)), "float32"), some(1, 14))
    b.svdf(b.input((some(1, 2), some(1, 30)), "float32"), some(1, 12), some(1, 3), some(1, 9))
    b.form = "int4"
    b.dense(b.input((some(1, 3), some(40, 150))), some(24, 50), per_channel=False)
    b.dense(b.op("RELU", [b.input((1, some(4, 7), some(40, 70)))]), some(9, 20), per_channel=False)

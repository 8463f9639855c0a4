"""Convolutions, depthwise and dense layers with int8 activations and constant weights."""

from benchmarks.price_cases.drawing import picker

MAX_PRODUCTS = 50_000
"""A layer's image is narrowed until it has about this many, or is very small."""


def add_layers(b):
    pick = picker(b)

    def ending():
        """Most real layers are rectified. A tiny output scale makes a layer shift left."""
        rectified = {"activation": "RELU", "zero_point": -128}
        rare = {"activation": "RELU6"}, {"weight_scale": 1.0, "scale": 0.01}, {"per_channel": False}
        return pick(*[rectified] * 5, {}, {}, *rare)

    def awkward(channels):
        return {"weights": -128, "weight_scale": [pick(1e-5, -1e-5, -1e-5, 1.0)] * channels}

    def image(channels, products_per_pixel, least=1):
        height, width = pick(2, 3, 4, 6), pick(1, 3, 6, 9, 16, 25, 32)
        width = min(width, max(MAX_PRODUCTS // (height * products_per_pixel), pick(2, 3, 4, 5)))
        return b.input((1, max(height, least), max(width, least), channels))

    def conv(channels, filters, size, stride=1, groups=1, **options):
        x = image(channels, filters * size[0] * size[1] * channels // groups // stride**2)
        b.conv(x, filters, size, stride, groups=groups, **ending() | options)

    def depthwise(channels, size, stride=1, multiplier=1, **options):
        x = image(channels, 4 * channels * multiplier * size[0] * size[1] // stride**2)
        b.depthwise(x, size, stride, multiplier=multiplier, **ending() | options)

    for _ in range(3):
        conv(pick(3, 8, 16, 24, 37, 64, 128), pick(2, 8, 16, 21, 32, 64), (1, 1))
    conv(pick(1, 2, 3), pick(4, 8, 16, 32), pick((3, 3), (3, 3), (5, 5), (10, 4), (1, 8), (13, 2)), pick(1, 2))
    conv(pick(4, 8, 16, 32), pick(8, 16, 24), (3, 3), pick(1, 1, 2))
    conv(pick(5, 12, 16, 22, 48), pick(3, 8, 16), pick((3, 1), (1, 3), (1, 7), (2, 2), (5, 3)), dilation=pick(1, 1, 2))
    conv(pick(8, 16, 24, 64), pick(8, 24), pick((1, 1), (3, 3)), groups=pick(2, 4, 8))
    depthwise(pick(8, 16, 32, 64, 96), (3, 3), pick(1, 1, 2))
    depthwise(pick(3, 6, 19, 24, 40), pick((3, 3), (5, 5), (1, 9), (4, 1), (2, 2), (8, 8)), pick(1, 2))
    depthwise(pick(2, 3, 16, 48), pick((3, 3), (2, 5)), multiplier=pick(2, 3, 8))
    b.dense(b.input((pick(1, 1, 3), pick(8, 30, 128, 256, 640))), pick(2, 10, 32, 64), **ending())

    # Layers that are large enough for the kernels that need much scratch, or go along whole lines.
    b.conv(b.input((1, pick(4, 6, 8), pick(4, 8, 11), pick(8, 12, 16, 32))), pick(8, 12, 16), (3, 3), **ending())
    b.conv(b.input((1, 4, pick(7, 16, 26), pick(8, 12, 20, 24))), pick(8, 12, 24), (3, 3), **ending())
    b.conv(b.input((1, pick(4, 6), pick(5, 16, 24), pick(8, 16, 32, 64))), pick(8, 16, 32), (1, 1), **ending())
    b.conv(b.input((1, 8, pick(10, 24, 40), pick(1, 3))), pick(8, 16), pick((3, 3), (6, 4)), pick(1, 2), **ending())
    for depth in (pick(16, 24, 33), pick(48, 64, 100)):
        b.conv(b.input((1, 2, pick(12, 18, 30), depth)), pick(24, 48, 64), (1, 1), **ending())
    b.conv(b.input((1, pick(6, 9), 1, pick(6, 16, 24, 40))), pick(8, 24), (pick(1, 3, 5), 1), **ending())
    for stride in (1, 2):
        b.depthwise(
            b.input((1, *pick((14, 4), (20, 5), (5, 40), (4, 26)), pick(8, 13, 32))), (3, 3), stride, **ending()
        )
    for _ in range(2):
        b.dense(b.input((1, pick(8, 40, 128, 300))), pick(8, 20, 64), **ending() | {"per_channel": pick(False, True)})

    # The fastest loops refuse these weights, which leaves the layer to those of a plainer instruction set.
    filters, channels = pick(4, 9, 16), pick(6, 8, 14, 16)
    conv(channels, filters, (1, 1), **awkward(filters))
    conv(pick(3, 8, 14), filters, pick((2, 1), (3, 3)), **awkward(filters))
    depthwise(channels, pick((3, 3), (2, 2), (1, 5)), **awkward(channels))

    height, width = pick(4, 7, 12), pick(1, 3, 5)
    b.dense(b.op("RELU", [b.input((1, height, width, pick(3, 8, 22, 64)))]), pick(2, 4, 10), **ending())
    x = b.input((1, height + 4, width + pick(0, 1, 2), pick(3, 6, 16, 40)))
    b.conv(x, pick(2, 4, 7), (height + 4, width), padding="VALID", **ending())
    x = b.input((1, height + 4, width + pick(0, 1, 2), pick(3, 8, 19, 64)))
    b.depthwise(x, (height + 4, width), padding="VALID", **ending())
    x = b.input((1, height + 4, width, channels))
    b.depthwise(x, (height + 4, width), padding="VALID", **awkward(channels))
    x = b.input((1, height + 4, pick(3, 4, 7), pick(3, 8, 14)))
    b.conv(x, 2, (height + 4, 3), padding="VALID", **awkward(2))

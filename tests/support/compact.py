"""Layers whose weights are stored compactly: float16, sparse, coded, or in 8 bits beside float activations."""

import math

import numpy as np

from tests.support import weighted
from tests.support.layers import Builder

FLOAT_FORMS = ("hybrid", "dequantized", "offset", "float16", "sparse16", "sparse32", "clustered")
INT8_FORMS = ("int4", "coded", "coded_rows", "pruned")
"""The last three, like "sparse32" and "clustered", are behind TFLM_DECODE."""


def decode(b, values, like, bits=None):
    """A TFLM_DECODE that gives the values: by a lookup table for each channel, or without `bits` by pruning."""
    header, quantization = np.zeros(16, np.uint8), like.table.quantization
    channels = len(quantization.scale) if quantization else 1
    axis = quantization.quantizedDimension if channels > 1 else 0
    header[[0, 1, 4]] = 0 if bits else 2, 1, 1
    if bits:
        by_channel = np.moveaxis(values, axis, 0)
        tables = [np.unique(row) for row in by_channel.reshape(channels, -1)]
        header[[5, 6]] = bits, (stride := max(map(len, tables)))
        rows = zip(tables, by_channel.reshape(channels, -1), strict=True)
        codes = np.moveaxis(np.reshape([np.searchsorted(*row) for row in rows], by_channel.shape), 0, axis)
        coded = np.packbits(np.unpackbits(codes.astype(np.uint8).reshape(-1, 1), axis=1)[:, -bits:])
        table = np.concatenate([np.resize(each, stride) for each in tables])
    else:
        coded, table = np.packbits(values != 0), values[values != 0]
    ancillary = np.concatenate([header, np.frombuffer(table.tobytes(), np.uint8)])
    return b.custom("TFLM_DECODE", [np.pad(coded, (0, 16)), ancillary], like)


class CompactBuilder(Builder):
    """Its layers take their weights in the form that `form` names."""

    form = "hybrid"

    def _weights(self, dtype, shape, axis, gain, per_channel=True, **layer):
        if dtype == "float32":
            return self.float_weights(shape, axis, gain, per_channel)
        if self.form == "int4":
            return super()._weights(dtype, shape, axis, gain, per_channel, weight_dtype="int4")
        scale = gain / 60 * self.rng.uniform(0.6, 1.4, shape[axis] if per_channel else None)
        like = self.tensor(shape, "int8", scale=scale, axis=axis)
        if self.form == "coded_rows":
            codes, tables = self.rng.integers(0, 4, shape), self.rng.integers(-127, 128, (shape[axis], 4), np.int8)
            like = self.tensor(shape, "int8", scale=np.broadcast_to(scale, shape[axis]), axis=axis)
            return decode(self, tables[np.indices(shape)[axis], codes], like, 2)
        if self.form == "coded":
            bits = int(self.rng.choice((1, 2, 3, 5)))
            return decode(
                self, self.rng.choice(self.rng.integers(-127, 128, 2**bits), shape).astype("int8"), like, bits
            )
        return decode(self, self._thinned(self.rng.integers(-127, 128, shape)).astype("int8"), like)

    def _thinned(self, values):
        return np.where(self.rng.random(values.shape) < self.rng.uniform(0.1, 0.4), values, 0)

    def float_weights(self, shape, axis, gain, per_channel=True):
        reals, values = self.tensor(shape, "float32"), self.rng.normal(0, gain, shape).astype("float32")
        if self.form == "float":
            return self.constant(values)
        if self.form in ("float16", "sparse16"):
            halves = self._thinned(values) if self.form == "sparse16" else values
            return self.op("DEQUANTIZE", [self.constant(halves, "float16")], reals)
        if self.form == "sparse32":
            return decode(self, self._thinned(values), reals)
        if self.form == "clustered":
            bits = int(self.rng.choice((2, 4, 6)))
            return decode(self, self.rng.choice(values.ravel()[: 2**bits], shape), reals, bits)
        scale = gain * math.sqrt(3) / 127 * self.rng.uniform(0.6, 1.4, shape[axis] if per_channel else None)
        steps = self.rng.integers(-127, 128, shape)
        if self.form == "offset":
            return self.op("DEQUANTIZE", [self.constant(steps + 128, "uint8", scale=gain / 70, zero_point=111)], reals)
        stored = self.constant(steps, "int8", scale=scale, axis=axis)
        return stored if self.form == "hybrid" else self.op("DEQUANTIZE", [stored], reals)

    def lstm(self, x, cells, **options):
        depths = [x.shape[2]] * 4 + [cells] * 4
        gates = {1 + slot: self.float_weights((cells, n), 0, n**-0.5, False) for slot, n in enumerate(depths)}
        return weighted.lstm(self, x, cells, changes=gates, **options)

    def svdf(self, x, units, rank, memory, activation="RELU"):
        (batches, depth), filters = x.shape, units * rank
        feature = self.float_weights((filters, depth), 0, depth**-0.5, False)
        time = self.float_weights((filters, memory), 0, (memory * rank) ** -0.5, False)
        state, bias = self.variable((batches, filters * memory), "float32"), self.rng.normal(0, 0.3, units).tolist()
        options = {"rank": rank, "fused_activation_function": activation}
        return self.op("SVDF", [x, feature, time, bias, state], (batches, units), **options)


def builder(form, seed=0):
    b = CompactBuilder(seed)
    b.form = form
    return b


def network(form, seed=0, channels=24):
    """Each kind of convolution and a dense layer, with odd sizes. Every layer's result is an output."""
    b = builder(form, seed)
    x = b.input((1, 9, 7, channels), "float32" if form in FLOAT_FORMS else "int8")
    wide = b.conv(x, 94, activation="RELU")
    apart = b.depthwise(wide, 5, stride=2)
    window = b.conv(apart, 18, (3, 2), dilation=(1, 2), activation="RELU6")
    return b.build(window, b.dense(window, 37, per_channel=form != "int4", bias=False))

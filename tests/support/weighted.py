"""Transposed convolutions, matrix products and recurrent layers, with random weights."""

import numpy as np


def transposed(b, x, channels, size, stride, padding="SAME", trim=0, bias=True, activation="NONE"):
    sides = [
        n * s - trim if padding == "SAME" else (n - 1) * s + k
        for n, k, s in zip(x.shape[1:3], size, stride, strict=True)
    ]
    shape, weight_shape = (x.shape[0], *sides, channels), (channels, *size, x.shape[3])
    if x.dtype == "float32":
        operands = [b.constant(b.rng.normal(size=weight_shape), "float32"), x, b.rng.normal(size=channels).tolist()]
    else:
        scales = b.rng.uniform(1e-3, 2e-3, channels)
        weights = b.constant(b.rng.integers(-127, 128, weight_shape), "int8", scale=scales)
        offsets = b.rng.integers(-999, 999, channels)
        operands = [weights, x, b.constant(offsets, "int64" if x.dtype == "int16" else "int32", scale=scales * x.scale)]
    options = {"stride_h": stride[0], "stride_w": stride[1], "padding": padding}
    inputs = [list(shape), *operands[: 3 if bias else 2]]
    return b.op("TRANSPOSE_CONV", inputs, b.like(x, shape), fused_activation_function=activation, **options)


def product(b, left, right, adj_x=False, adj_y=False):
    outer = np.broadcast_shapes(left.shape[:-2], right.shape[:-2])
    shape = (*outer, left.shape[-1 if adj_x else -2], right.shape[-2 if adj_y else -1])
    out = b.like(left, shape, scale=left.scale and left.scale * 8)
    return b.op("BATCH_MATMUL", [left, right], out, adj_x=adj_x, adj_y=adj_y)


def weights(b, shape, dtype, spread):
    if dtype == "float32":
        return b.constant(b.rng.normal(0, spread, shape), dtype)
    limit = np.iinfo(dtype).max
    return b.constant(b.rng.integers(-limit, limit + 1, shape), dtype, scale=spread * b.rng.uniform(1, 2) / limit)


def svdf(b, x, units, rank, memory, state_type, state_zero=0, activation="RELU"):
    (batches, depth), filters = x.shape, units * rank
    feature = weights(b, (filters, depth), x.dtype, depth**-0.5)
    time = weights(b, (filters, memory), state_type, (memory * rank) ** -0.5)
    if x.dtype == "float32":
        state, bias = b.variable((batches, filters * memory), x.dtype), weights(b, (units,), x.dtype, 0.3)
    else:
        scale = 40 / np.iinfo(state_type).max if state_type == "int16" else 0.04
        state = b.variable((batches, filters * memory), state_type, scale=scale, zero_point=state_zero)
        bias = b.constant(b.rng.normal(0, 0.3 / scale / time.scale, units), "int32", scale=scale * time.scale)
    out = b.like(x, (batches, units))
    return b.op("SVDF", [x, feature, time, bias, state], out, rank=rank, fused_activation_function=activation)


def lstm(b, x, cells, cell_scale=2.0**-11, hidden_zero=0, changes=(), **options):
    batches, depth = x.shape[1 if options.get("time_major") else 0], x.shape[2]
    weight_type = "float32" if x.dtype == "float32" else "int8"
    direct = [weights(b, (cells, depth), weight_type, 1.5 * depth**-0.5) for _ in range(4)]
    recurrent = [weights(b, (cells, cells), weight_type, 2 * cells**-0.5) for _ in range(4)]
    if x.dtype == "float32":
        biases = [weights(b, (cells,), x.dtype, 1) for _ in direct]
        hidden, cell = (b.variable((batches, cells), x.dtype) for _ in range(2))
    else:
        bias_type, scales = "int32" if x.dtype == "int8" else "int64", [x.scale * w.scale for w in direct]
        biases = [b.constant(b.rng.normal(0, 1 / scale, cells), bias_type, scale=scale) for scale in scales]
        hidden = b.variable((batches, cells), x.dtype, scale=0.9 / np.iinfo(x.dtype).max, zero_point=hidden_zero)
        cell = b.variable((batches, cells), "int16", scale=cell_scale)
    inputs = [x, *direct, *recurrent, None, None, None, *biases, None, None, hidden, cell, None, None, None, None]
    for slot, tensor in dict(changes).items():
        inputs[slot] = tensor
    options = {"fused_activation_function": "TANH"} | options
    return b.op("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, b.like(hidden, (*x.shape[:2], cells)), **options)

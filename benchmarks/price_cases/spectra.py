"""Fourier transforms and their parts, rankings, and the functions on int16 that follow a table or a float."""


def add_spectra(b):
    def size(low, high):
        return int(b.rng.integers(low, high))

    for part in ("COMPLEX_ABS", "REAL", "IMAG"):
        frames, height, width = size(2, 5), 2 ** max(size(-3, 3), 0), 2 ** size(2, 7)
        shape = frames, height, width // 2 + 1
        x = b.input((frames, height, width), "float32")
        b.op(part, [b.op("RFFT2D", [x, [height, width]], b.tensor(shape, "complex64"))], b.tensor(shape, "float32"))
    for dtype in ("int8", "float32"):
        x, kept = b.input((size(2, 5), size(30, 300)), dtype), size(1, 20)
        b.op("TOPK_V2", [x, kept], [b.like(x, (x.shape[0], kept)), b.tensor((x.shape[0], kept), "int32")])
    for op in ("GELU", "SQRT"):
        b.op(op, [b.op("ABS", [b.input((size(2, 7), size(4, 100)), "int16")])])

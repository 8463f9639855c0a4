"""The custom operators that TFLite Micro ships."""

from benchmarks.price_cases.drawing import picker
from tests.support import audio


def add_operators(b):
    pick = picker(b)

    audio.front_end(b, audio.samples(b, pick(20, 48, 60)), pick(64, 128), pick(3, 8, 20))
    audio.energy(b, audio.samples(b, pick(40, 200)), pick(0, 5), pick(9, 20))
    for dtype in ("int16", "int32", "float32"):
        audio.fft(b, audio.samples(b, pick(1, 2), 8, dtype=dtype), pick(16, 32, 64))
        audio.fft(b, audio.samples(b, 12, dtype=dtype), pick(18, 20, 30, 36, 50))
        length = pick(12, 30, 40, 60)
        audio.fft(b, audio.samples(b, length + 2, dtype=dtype), length, inverse=True)
    audio.delay(b, audio.samples(b, pick(1, 3), pick(8, 50)), pick(4, 90))
    audio.framer(b, audio.samples(b, pick(16, 64)), pick(20, 48), 16, True)
    for dtype in ("int16", "float32"):
        audio.overlap_add(b, audio.samples(b, pick(1, 3), pick(12, 40), dtype=dtype), 8)
    audio.circular_buffer(b, b.input((1, 1, 2, pick(4, 16))), pick(3, 20), 1)
    for regular in (False, True):
        audio.detection(b, pick(12, 60, 200), pick(1, 2, 5), max_detections=pick(1, 3), use_regular_nms=regular)

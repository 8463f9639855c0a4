"""The custom operators that TFLite Micro ships, with the shapes and options that its converters give them."""

import numpy as np
from flatbuffers import flexbuffers

_TYPE_NUMBERS = {"float32": 0, "int32": 2, "int16": 7}


def shipped(b, name, inputs, outputs, **options):
    """`outputs` are (shape, type) pairs. It gives the only output, or the list of them."""
    made = [b.tensor(shape, dtype) for shape, dtype in outputs]
    b.custom(name, inputs, made, bytes(flexbuffers.Dumps(options)))
    return made if len(made) > 1 else made[0]


def samples(b, *shape, dtype="int16"):
    return b.input(shape, dtype, scale=None)


def window(b, x, shift=12):
    weights = np.round(np.hanning(x.shape[-1] + 2)[1:-1] * 4096).astype(np.int16)
    return shipped(b, "SignalWindow", [x, weights], [(x.shape, "int16")], shift=shift)


def auto_scale(b, x):
    return shipped(b, "SignalFftAutoScale", [x], [(x.shape, "int16"), ((), "int32")])


def fft(b, x, length, inverse=False):
    output = (*x.shape[:-1], length if inverse else length + 2), x.dtype
    name = "SignalIrfft" if inverse else "SignalRfft"
    return shipped(b, name, [x], [output], T=_TYPE_NUMBERS[x.dtype], fft_length=length)


def energy(b, x, start, end):
    return shipped(b, "SignalEnergy", [x], [((x.shape[0] // 2,), "uint32")], start_index=start, end_index=end)


def filter_bank(b, x, channels, first_bin=0):
    edges = np.sort(b.rng.integers(first_bin, x.shape[0] + 1, channels + 2)).astype(np.int16)
    weights = b.rng.integers(0, 4097, x.shape[0]).astype(np.int16)
    tables = [weights, 4096 - weights, edges[:-1], edges[:-1] - edges[0], np.diff(edges)]
    return shipped(b, "SignalFilterBank", [x, *tables], [((channels,), "uint64")], num_channels=channels)


def square_root(b, x, shift):
    return shipped(b, "SignalFilterBankSquareRoot", [x, shift], [(x.shape, "uint32")])


def subtract_noise(b, x, clamping=False):
    options = {"smoothing": 4000, "one_minus_smoothing": 12384, "smoothing_bits": 10, "spectral_subtraction_bits": 14}
    options |= {"alternate_smoothing": 983, "alternate_one_minus_smoothing": 15401, "min_signal_remaining": 819}
    options |= {"num_channels": x.shape[0], "clamping": clamping}
    return shipped(b, "SignalFilterBankSpectralSubtraction", [x], [(x.shape, "uint32")] * 2, **options)


def pcan(b, x, noise, gains=None):
    gains = b.rng.integers(0, 2000, 125) if gains is None else gains
    return shipped(b, "SignalPCAN", [x, noise, gains.astype(np.int16)], [(x.shape, "uint32")], snr_shift=6)


def log(b, x, scale=64, bits=3):
    return shipped(b, "SignalFilterBankLog", [x], [(x.shape, "int16")], input_correction_bits=bits, output_scale=scale)


def delay(b, x, length):
    return shipped(b, "SignalDelay", [x], [(x.shape, "int16")], delay_length=length)


def framer(b, x, size, step, prefill):
    outputs = [((*x.shape[:-1], x.shape[-1] // step, size), "int16"), ((), "bool")]
    return shipped(b, "SignalFramer", [x], outputs, frame_size=size, frame_step=step, prefill=prefill)


def stacker(b, x, left, right, step):
    outputs = [((x.shape[0] * (left + 1 + right),), "int16"), ((), "bool")]
    contexts = {"stacker_left_context": left, "stacker_right_context": right}
    return shipped(b, "SignalStacker", [x], outputs, num_channels=x.shape[0], stacker_step=step, **contexts)


def overlap_add(b, x, step):
    output = (*x.shape[:-2], x.shape[-2] * step), x.dtype
    return shipped(b, "SignalOverlapAdd", [x], [output], T=_TYPE_NUMBERS[x.dtype], frame_step=step)


def circular_buffer(b, x, slots, cycles=None):
    y = b.like(x, (1, slots, *x.shape[2:]))
    y.table.isVariable = True
    return b.custom("CIRCULAR_BUFFER", [x], y, b"" if cycles is None else flexbuffers.Dumps({"cycles_max": cycles}))


def detection(b, count, classes, dtype="float32", background=1, **changes):
    options = {"max_detections": 6, "max_classes_per_detection": 1, "num_classes": classes, "use_regular_nms": False}
    options |= {"nms_score_threshold": 0.1, "nms_iou_threshold": 0.4, "detections_per_class": 3}
    options |= {"y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 4.0} | changes
    anchors = b.rng.uniform(0.2, 0.8, (count, 4))
    grid = {} if dtype == "float32" else {"scale": 1 / 128}
    anchors = b.constant(anchors * 128 if grid else anchors, dtype, **grid)
    inputs = [b.input((1, count, 4), dtype), b.input((1, count, classes + background), dtype), anchors]
    places = options["max_detections"] * options["max_classes_per_detection"]
    outputs = [(shape, "float32") for shape in ((1, places, 4), (1, places), (1, places), (1,))]
    return shipped(b, "TFLite_Detection_PostProcess", inputs, outputs, **options)


def front_end(b, x, length, channels):
    """From a frame of samples to a row of features, in the order of micro_speech's preprocessor."""
    scaled, shift = auto_scale(b, window(b, x))
    energies = energy(b, fft(b, scaled, length), 0, length // 2 + 1)
    levels = square_root(b, filter_bank(b, energies, channels), shift)
    return log(b, pcan(b, *subtract_noise(b, levels)))

"""Modelled cycles of layers with int8 weights beside floats, over those of the same layers in floats.

python -m benchmarks.dynamic_range
"""

import planner
from benchmarks.tables import parser_for, print_table
from benchmarks.timing.tracing import modelled_cycles
from tests.support import weighted
from tests.support.compact import CompactBuilder, builder

CPUS = ("cortex-m4", "cortex-m55")
LAYERS = {
    "3x3 convolution, 16 to 16 channels": ((1, 6, 16, 16), lambda b, x: b.conv(x, 16, 3)),
    "3x3 convolution, 32 to 64": ((1, 4, 8, 32), lambda b, x: b.conv(x, 64, 3)),
    "1x1 convolution, 32 to 32": ((1, 6, 16, 32), lambda b, x: b.conv(x, 32)),
    "1x1 convolution, 128 to 128": ((1, 4, 8, 128), lambda b, x: b.conv(x, 128)),
    "3x3 depthwise, 128": ((1, 8, 8, 128), CompactBuilder.depthwise),
    "Dense, 256 to 64": ((1, 256), lambda b, x: b.dense(x, 64)),
    "Matrix product, 64 to 64": ((1, 16, 64), lambda b, x: weighted.product(b, x, b.float_weights((64, 64), 1, 0.1))),
    "LSTM, 32 to 48": ((1, 4, 32), lambda b, x: b.lstm(x, 48)),
    "SVDF, 64 to 64": ((1, 64), lambda b, x: b.svdf(x, 64, 1, 16)),
}


def cycles(name: str, form: str, cpu: str) -> float:
    b, (shape, add) = builder(form), LAYERS[name]
    model = b.build(add(b, b.input(shape, "float32")))
    return modelled_cycles(planner.plan(model, cpu=cpu, arena="1m"), model)


def row(name: str) -> list[str]:
    return [name, *(f"{cycles(name, 'hybrid', cpu) / cycles(name, 'float', cpu):.2f}" for cpu in CPUS)]


if __name__ == "__main__":
    parser_for(__doc__).parse_args()
    print_table(["Layer", *CPUS], map(row, LAYERS))

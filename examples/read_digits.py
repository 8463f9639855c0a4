"""Reads the sample digits on CPython or MicroPython, with the camera's frame fed row by row.

plan examples/digits.tflite --target python --feed-rows -o out --name net
python examples/read_digits.py out examples/digit_*.raw
micropython examples/read_digits.py out examples/digit_*.raw
"""

import struct
import sys


def read_digit(model, path):
    """The likeliest digit, and its score."""
    with open(path, "rb") as camera:  # noqa: PTH123

        def read_row(row, destination):
            if camera.readinto(destination) != len(destination):
                raise ValueError(f"{path} ends at row {row}")

        model.invoke_rows(read_row)
    result = model.output_tensors[0]
    scores = struct.unpack(f"{result.shape[-1]}b", result.data)
    return scores.index(max(scores)), result.scale * (max(scores) - result.zero_point)


def main(folder, *paths):
    sys.path.insert(0, folder)
    import net

    model = net.Model()
    print(f"arena: {len(model.arena)} bytes")
    for path in paths:
        digit, score = read_digit(model, path)
        print(f"{path}: {digit} ({score:.2f})")


main(*sys.argv[1:])

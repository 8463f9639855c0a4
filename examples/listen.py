"""Runs the keyword model over a long stream, two new frames at a time, on CPython or MicroPython.

plan examples/keyword.recipe --target python --hop 2 --arena 16k -o out --name hop
plan examples/keyword.recipe --target python -o out --name whole
python examples/listen.py out

Firmware needs only the first plan. The second is here to show that both give the same scores.
"""

import random
import sys

HOPS = 2000


def frames(size_bytes):
    """Stands for the features of a microphone's newest samples."""
    return bytes(random.getrandbits(8) for _ in range(size_bytes))


def main(folder):
    sys.path.insert(0, folder)
    import hop
    import whole

    listener, reference = hop.Model(), whole.Model()
    window = bytes(len(reference.inputs[0]))  # a reset fills the window with the zero point, which is 0 here
    for number in range(HOPS):
        new = frames(len(listener.inputs[0]))
        listener.inputs[0][:] = new
        listener.invoke()

        window = window[len(new) :] + new
        reference.inputs[0][:] = window
        reference.invoke()
        if bytes(listener.outputs[0]) != bytes(reference.outputs[0]):
            raise ValueError(f"hop {number} differs from its window")
    print(f"{HOPS} hops, each with the scores of its whole window, in {len(listener.arena)} bytes")


main(*sys.argv[1:])

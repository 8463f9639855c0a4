"""Train a small PyTorch network that tells four gestures apart, and export it for `plan`.

    pip install torch onnxscript
    python examples/pytorch/train.py

The gestures are simulated: 64 readings of a three-axis accelerometer, in g. It writes gestures.onnx, samples.npy for
--quantize, and circle.raw, which is one further recording as floats in the sensor's order, x, y and z for each reading.
"""

from pathlib import Path

import numpy as np
import torch
from torch import nn

FOLDER = Path(__file__).parent
GESTURES = ("rest", "shake", "circle", "tap")
READINGS = 64
STEPS = 300
BATCH = 32
CALIBRATION_SAMPLES = 40


def recording(gesture, random):
    """[axis, reading]"""
    time = np.arange(READINGS)
    turn = random.uniform(0.15, 0.3) * time + random.uniform(0, 2 * np.pi)
    motion = np.zeros((3, READINGS))
    if gesture == "shake":
        motion[random.integers(3)] = np.sin(4 * turn)
    elif gesture == "circle":
        motion[:2] = np.sin(turn), np.cos(turn)
    elif gesture == "tap":
        motion[2] = 2 * np.exp(-np.abs(time - random.integers(8, READINGS - 8)))
    gravity = np.array([[0], [0], [1]])
    return (random.uniform(0.5, 1.2) * motion + gravity + random.normal(0, 0.15, motion.shape)).astype(np.float32)


def batch(count, random):
    labels = random.permutation(count) % len(GESTURES)
    recordings = np.stack([recording(GESTURES[label], random) for label in labels])
    return torch.from_numpy(recordings), torch.from_numpy(labels)


def block(inputs, outputs):
    return nn.Sequential(nn.Conv1d(inputs, outputs, 5, padding=2), nn.BatchNorm1d(outputs), nn.ReLU(), nn.MaxPool1d(2))


def main():
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    head = nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(24, len(GESTURES))
    model = nn.Sequential(block(3, 16), block(16, 24), *head)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.01)
    for _ in range(STEPS):
        readings, labels = batch(BATCH, random)
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(readings), labels).backward()
        optimiser.step()

    model.eval()
    readings, labels = batch(1000, random)
    print(f"accuracy on new recordings: {(model(readings).argmax(1) == labels).float().mean():.1%}")
    program = torch.onnx.export(model, (readings[:1],), input_names=["readings"], output_names=["scores"])
    for node in program.model.graph:
        node.metadata_props.clear()  # stack traces, with this machine's paths
    program.save(FOLDER / "gestures.onnx")
    np.save(FOLDER / "samples.npy", readings[:CALIBRATION_SAMPLES].numpy())
    (FOLDER / "circle.raw").write_bytes(recording("circle", random).T.tobytes())


if __name__ == "__main__":
    main()

"""The inputs of a check: seeded random ones, or the user's."""

import io
import os
from collections.abc import Sequence

import numpy as np

from planner.frontends import read_file
from planner.ir.errors import InputError
from planner.ir.graph import Array, Tensor

Samples = str | os.PathLike[str] | Array
"""One input's values for any number of runs: an array, a `.npy` file, or a file of raw bytes."""

RANDOM_RUNS = 4


def random_runs(tensors: Sequence[Tensor]) -> list[list[Array]]:
    """From pure noise to a slow wave, since noise alone saturates many trained models."""
    generator = np.random.default_rng(0)

    def sample(tensor: Tensor, smoothness: float) -> Array:
        dtype, shape = tensor.dtype.numpy, tensor.shape
        wave = np.sin(sum(axis * generator.uniform(0.05, 0.4) for axis in np.indices(shape, sparse=True)))
        unit = smoothness * wave + (1 - smoothness) * generator.uniform(-1, 1, shape)
        if dtype.kind == "f":
            return np.asarray(unit, dtype)
        is_signal = dtype.kind != "b" and dtype.itemsize <= 2  # wider integers are mostly indices and counts
        low, high = (np.iinfo(dtype).min, np.iinfo(dtype).max) if is_signal else (0, 1)
        return np.asarray(np.rint(low + (unit + 1) / 2 * (high - low)), dtype)

    return [[sample(tensor, run / (RANDOM_RUNS - 1)) for tensor in tensors] for run in range(RANDOM_RUNS)]


def given_runs(tensors: Sequence[Tensor], given: Sequence[Samples], option: str = "--check-input") -> list[list[Array]]:
    if len(given) != len(tensors):
        raise InputError(f"give {option} once for each of the model's inputs: {', '.join(map(str, tensors))}")
    columns = [_values(tensor, samples) for tensor, samples in zip(tensors, given, strict=True)]
    if len(counts := {len(column) for column in columns}) > 1:
        raise InputError(f"each {option} must hold as many samples, not {' and '.join(map(str, sorted(counts)))}")
    return [[np.asarray(column[run]) for column in columns] for run in range(len(columns[0]))]


def _values(tensor: Tensor, samples: Samples) -> Array:
    shown = "the array" if isinstance(samples, np.ndarray) else repr(os.fspath(samples))
    values = samples if isinstance(samples, np.ndarray) else _read(samples, tensor)
    if values.dtype.name != tensor.dtype.numpy.name:
        raise InputError(f"{shown} holds {values.dtype.name}; convert it for {tensor}")
    if not values.size or not tensor.count or values.size % tensor.count:
        raise InputError(f"{shown} holds {values.size:,} values, which is no whole number of samples for {tensor}")
    sides, wanted = ([side for side in shape if side != 1] for shape in (values.shape, tensor.shape))
    if len(sides) > 1 and len(sides) >= len(wanted) > 0 and sides[-len(wanted) :] != wanted:
        raise InputError(f"{shown} has the shape {list(values.shape)}; transpose or reshape it for {tensor}")
    return np.ascontiguousarray(values, tensor.dtype.numpy).reshape(-1, *tensor.shape)


def _read(path: str | os.PathLike[str], tensor: Tensor) -> Array:
    data, is_numpy = read_file(path), os.fspath(path).lower().endswith((".npy", ".npz"))
    try:
        return np.lib.format.read_array(io.BytesIO(data)) if is_numpy else np.frombuffer(data, tensor.dtype.numpy)
    except (ValueError, MemoryError) as error:
        raise InputError(f"{os.fspath(path)!r} is neither a .npy array nor raw values for {tensor}: {error}") from error

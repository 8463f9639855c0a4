"""Packing problems whose optimum is known."""

import random

import numpy as np

from planner.solver.problem import Buffer, Part, Problem


def box(lower, upper, size, **rules):
    return Buffer(f"{lower}-{upper}:{size}", (Part(lower, upper, 0, size),), **rules)


def jigsaw(seed, count, height=1024, length=1000):
    """Buffers that fill the rectangle. Each starts a new layer on the lowest ledge, so no cut runs across them all."""
    chance, floor, buffers = random.Random(seed), np.zeros(length, int), []
    tall, wide = int(4 * height / count**0.5), int(4 * length / count**0.5)
    while (level := int(floor.min())) < height:
        lower = int(floor.argmin())
        ledge = int(np.argmax(np.append(floor[lower:], -1) != level))
        upper = lower + min(chance.randint(wide // 4, wide), ledge)
        size = min(chance.randint(1, max(tall // 16, 1)) * 16, height - level)
        floor[lower:upper] += size
        buffers.append(box(lower, upper, size))
    chance.shuffle(buffers)
    return Problem(tuple(buffers))

"""Transposes merge with matrix products, the bytes stay the same, and attention never holds a head's scores whole."""

import itertools

import pytest

from tests.support import Builder, assert_matches, moves
from tests.support.weighted import product

LAST_TWO = (0, 1, 3, 2)


@pytest.mark.parametrize("dtype", ["int8", "int16", "float32"])
def test_every_way_round(dtype):
    b = Builder()
    x, y = b.input((1, 4, 3, 4), dtype), b.input((2, 4, 4, 3), dtype)
    for adj_x, adj_y, turns_result in itertools.product((False, True), repeat=3):
        left, right = moves.transpose(b, x, (0, 2, 1, 3)), moves.transpose(b, y, (0, 3, 1, 2))
        result = product(b, left, right, adj_x, adj_y)
        moves.transpose(b, result, LAST_TWO if turns_result else (0, 2, 1, 3))
    shared = moves.transpose(b, x, (0, 2, 3, 1))
    first = moves.transpose(b, product(b, shared, shared), LAST_TWO)
    moves.transpose(b, product(b, shared, first), LAST_TWO)
    moves.transpose(b, product(b, x, b.input((4, 5), dtype)), LAST_TWO)
    assert_matches(b.build(), runs=2)


@pytest.mark.parametrize("keys_first", [False, True])
def test_attention_streams(keys_first):
    """Keras 2 multiplies keys by queries, and transposes the scores."""
    b, length = Builder(), 96
    x = b.input((1, length, 8))
    query, key, value = (b.reshape(b.dense(x, 8, keep_dims=True), (1, length, 2, 4)) for _ in range(3))
    left, right = (key, query) if keys_first else (query, key)
    scores = product(b, moves.transpose(b, left, (0, 2, 1, 3)), moves.transpose(b, right, (0, 2, 3, 1)))
    scores = moves.transpose(b, scores, LAST_TWO) if keys_first else scores
    shares = b.op("SOFTMAX", [scores], b.like(scores, scale=1 / 256, zero_point=-128), beta=1.0)
    mixed = b.like(value, (1, 2, length, 4))
    b.op("BATCH_MATMUL", [shares, moves.transpose(b, value, (0, 2, 1, 3))], mixed)
    assert assert_matches(b.build(), runs=2).arena_bytes < length * length / 2


def test_scores_that_are_shuffled_within_a_head_wait_for_that_head_alone():
    b = Builder()
    scores = product(b, b.input((1, 8, 32, 2)), b.input((1, 8, 32, 2)), adj_y=True)
    shuffled = moves.transpose(b, b.reshape(scores, (1, 8, 4, 16, 16)), (0, 1, 4, 3, 2))
    b.op("REDUCE_MAX", [shuffled, [3, 4]], (1, 8, 16))
    assert assert_matches(b.build(), runs=2).arena_bytes < 4 * 32 * 32

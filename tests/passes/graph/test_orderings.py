"""Orderings against numpy, which really moves the items."""

import numpy as np
import pytest

from passes.graph import orderings

SHAPES = [(24,), (2, 12), (3, 8), (1, 4, 6), (2, 3, 4), (2, 1, 2, 3, 2), (6, 2, 1, 2)]


def random_transpose(rng):
    shape = SHAPES[rng.integers(len(SHAPES))]
    return shape, tuple(rng.permutation(len(shape)).tolist())


@pytest.mark.parametrize("seed", range(4))
def test_two_transposes_move_items_as_their_orderings_say(seed):
    rng, seen = np.random.default_rng(seed), {}
    for _ in range(300):
        moves, items = [random_transpose(rng), random_transpose(rng)], np.arange(24)
        for shape, order in moves:
            items = items.reshape(shape).transpose(order).ravel()
        both = orderings.then(*(orderings.transposing(*move) for move in moves))
        if both is not None:
            assert orderings.sources(both).tolist() == items.tolist()
            assert orderings.sources(orderings.inverse(both)).tolist() == np.argsort(items).tolist()
            assert seen.setdefault(items.tobytes(), both) == both
    assert len(seen) > 20


def test_cuts_that_do_not_nest_have_no_ordering():
    first = orderings.transposing((3, 2), (1, 0))
    assert orderings.then(first, first) is None


@pytest.mark.parametrize("shape", [(1, 3, 4, 5), (2, 3, 4, 5), (1, 3, 1, 5), (1, 3, 4, 1)])
def test_axes_of_size_one_land_where_an_image_has_them(shape):
    assert orderings.as_order(orderings.transposing(shape, (0, 2, 3, 1)), shape) == (0, 2, 3, 1)


def test_a_shuffle_of_channels_stays_within_pixels():
    shuffle = orderings.transposing((5, 2, 3), (0, 2, 1))
    assert orderings.stirred_items(shuffle) == 6
    assert orderings.sources(orderings.within_runs(shuffle, 6)).tolist() == [0, 3, 1, 4, 2, 5]
    assert orderings.within_runs(shuffle, 3) is None
    assert orderings.as_order(shuffle, (5, 6)) is None

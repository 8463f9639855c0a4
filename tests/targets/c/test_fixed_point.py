"""The long products that a Thumb-1 build makes from halves, against exact arithmetic."""

import ctypes

import numpy as np

from planner.machine.catalogue import GENERIC
from targets.host import shared_library
from targets.library import runtime_files

AS_THUMB_1 = """
    #include <stdint.h>
    #undef __thumb2__
    #define __thumb__ 1
    #include "net_rt_fixed_point.h"
    void products(int n, int32_t *a, int32_t *b, int bits, int rounds, int32_t *out) {
      while (n--) out[n] = ap_product_by_halves(a[n], b[n], bits, rounds);
    }
"""


def test_a_product_by_halves_is_exact(tmp_path):
    path = tmp_path / "products.so"
    path.write_bytes(shared_library(runtime_files(["softmax"], GENERIC, "net") | {"loops.c": AS_THUMB_1.encode()}, []))
    library = ctypes.CDLL(str(path))
    halves = np.array([0, 1, 0x4000, 0x7FFF, 0x8000, 0x8001, 0xFFFF], np.uint32)
    edges = (halves[:, None] << 16 | halves).view(np.int32).ravel()
    noise = np.random.default_rng(0).integers(-(2**31), 2**31, (2, 10_000), np.int32)
    a, b = np.hstack([np.reshape(np.meshgrid(edges, edges), (2, -1)), noise])
    for bits, rounds in ((30, 0), (31, 1), (32, 1)):
        found = np.empty_like(a)
        library.products(len(a), a.ctypes, b.ctypes, bits, rounds, found.ctypes)
        exact = (a.astype(np.int64) * b + (rounds << (bits - 1))) >> bits
        np.testing.assert_array_equal(found, exact.astype(np.int32))

"""Int8 kernels for Thumb processors that have no SIMD."""

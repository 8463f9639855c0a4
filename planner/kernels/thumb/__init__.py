"""Int8 kernels for processors with only the Thumb-1 instructions."""

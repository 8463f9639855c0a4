"""Modelled cycles: QEMU records what a firmware runs, and each core's rules say how long that takes."""

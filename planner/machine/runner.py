"""The limits of `ap_invoke`, the loop that makes a program's calls."""

MAX_STEPS = 1 << 16
"""The table of calls numbers steps in 16 bits."""

MAX_CALLS = 512
"""For one step. A taller tensor runs in wider bands, which keeps the tables and the search small."""

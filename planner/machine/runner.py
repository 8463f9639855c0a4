"""The limits of `ap_invoke`, the loop that makes a program's calls."""

MAX_STEPS = 1 << 16

STEP_BITS = 7
"""`AP_STEP_BITS`: of the 16 bits in an entry of the table of calls, those that choose among neighbouring steps."""

MAX_CALLS = 1 << (16 - STEP_BITS)
"""For one step outside a loop, and its turns in one lap of a loop."""

MAX_ENTRIES = (1 << 16) - 1
"""In one stretch of the table of calls."""

MAX_TURNS = 1 << 30
"""For one step in all the laps of a loop, which the runner counts in 32 bits."""

"""The meaning of operators that move, pick, repeat or resize items."""

"""Ways to hold less: shared bytes, fused tables, sliced channels, recomputation, and the place of state."""

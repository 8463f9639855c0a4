"""The meaning of layers that carry state from one time step to the next."""

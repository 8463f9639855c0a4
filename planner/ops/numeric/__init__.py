"""Types, quantisation and fixed-point arithmetic, exact to the bit, for every family of operator."""

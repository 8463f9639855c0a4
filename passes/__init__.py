"""The steps from a loaded graph to a program, each a function from one frozen value to the next."""

"""How the cases draw their shapes and options."""


def picker(builder):
    """A function that gives one of its arguments, by the builder's generator."""
    return lambda *choices: choices[builder.rng.integers(len(choices))]

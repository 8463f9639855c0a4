"""The frozen values that the compiler hands from layer to layer."""

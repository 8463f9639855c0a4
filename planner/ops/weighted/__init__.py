"""The meaning of convolutions, dense layers and matrix products."""

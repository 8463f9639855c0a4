"""What the int8 convolution kernels of all instruction sets share."""

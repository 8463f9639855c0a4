"""Names for the kinds of operator that several passes and cost models treat alike."""

CONVOLUTIONS = ("CONV_2D", "DEPTHWISE_CONV_2D")
WEIGHTED = (*CONVOLUTIONS, "FULLY_CONNECTED")
"""Those that take an activation, weights and a bias, in that order."""
PADS = ("PAD", "PADV2")
"""Those whose border is one value."""
RESHAPES = ("RESHAPE", "SQUEEZE", "EXPAND_DIMS")
DETECTION = "TFLite_Detection_PostProcess"
"""The one custom operator whose output shapes and memory are known."""

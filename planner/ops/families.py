"""Names for the kinds of operator that several passes and cost models treat alike."""

CONVOLUTIONS = ("CONV_2D", "DEPTHWISE_CONV_2D")
WEIGHTED = (*CONVOLUTIONS, "FULLY_CONNECTED")
"""Those that take an activation, weights and a bias, in that order."""
PADS = ("PAD", "PADV2")
"""Those whose border is one value."""
RESHAPES = ("RESHAPE", "SQUEEZE", "EXPAND_DIMS")
DETECTION = "TFLite_Detection_PostProcess"
"""A custom operator whose output shapes, and memory in TFLite Micro, follow from its options."""
CIRCULAR_BUFFER = "CIRCULAR_BUFFER"
"""A custom operator that may end an inference early, so no state may be touched out of turn around it."""

"""What TFLite Micro does with its arena."""

ALIGNMENT = 16
MAX_CONCATENATION_INPUTS = 10

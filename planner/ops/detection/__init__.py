"""The meaning of TFLite Micro's operator for detectors."""

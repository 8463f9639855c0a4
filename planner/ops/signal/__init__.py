"""The meaning of TFLite Micro's operators for audio: the Signal family and CIRCULAR_BUFFER."""

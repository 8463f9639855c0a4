"""A planned .tflite file for unmodified TFLite Micro, and the sources that go with it."""

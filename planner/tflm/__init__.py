"""What unmodified TFLite Micro does with its arena. The native path imports none of it."""

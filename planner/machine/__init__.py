"""What a runtime on a processor can do, and what that costs."""

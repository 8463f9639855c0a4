"""Rewrites and sharing for unmodified TFLite Micro. The native path imports none of them."""

"""Serialisers of a finished plan. They decide nothing."""

"""Rewrites from graph to graph that keep every output byte."""

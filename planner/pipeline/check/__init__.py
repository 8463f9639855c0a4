"""Runs what a plan emits on this machine, beside a reference, and compares them tensor by tensor."""

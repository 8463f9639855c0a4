"""The chips: what each processor can do, what its work costs, and its memories."""

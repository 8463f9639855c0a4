"""How operators run: the choice of a kernel, its packed constants and the count of its work."""

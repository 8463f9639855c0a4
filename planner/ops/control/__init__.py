"""The meaning of subgraphs, variables and custom operators."""

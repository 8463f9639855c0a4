"""The meaning of operators that combine values along axes or in windows."""

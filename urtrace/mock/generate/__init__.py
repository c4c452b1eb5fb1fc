"""Writes the mock's functions, in C, from the specs. The build runs it."""

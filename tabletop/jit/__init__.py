"""Compiled Python: kernels, structs, and the cache of machine code."""

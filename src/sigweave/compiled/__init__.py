"""Shared support for the numba kernels: compilation settings and a SIMD vector type."""

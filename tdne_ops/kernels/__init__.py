"""Numba kernels: the JIT decorators and their disk cache, SIMD intrinsics and linear algebra."""

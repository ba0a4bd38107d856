"""Compiler support. No other folder imports Numba's internals or llvmlite."""

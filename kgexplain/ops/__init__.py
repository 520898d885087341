"""Sparse operations and kernels, in numba and torch. They know nothing of models."""

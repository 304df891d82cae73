"""Graphs, operations, tensors and the op registry."""

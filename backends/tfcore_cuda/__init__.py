"""What the torch and cupy backends share: generated CUDA, and the devices that run it.

This is no backend itself. An array library supplies the memory and the kernels of direct runs.
"""

"""Seeded programs of primitives, dense in the views and updates that fusion must see through.

All values are small whole numbers, so every order of evaluation gives the same bits.
"""

import math
import random

import numpy as np

from tfcore.plugin import Program, composites
from tfcore.plugin import primitives as prim
from tfcore.plugin.values import program_input

SIZES = [1, 2, 3, 4, 5, 8, 17, 36]
LARGEST = 150_000


class Builder:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.dtype = np.dtype(self.random.choice(["float32", "float32", "float64", "int32"]))
        self.inputs = []
        self.values = [self.new_input([self.size() for _ in range(self.random.randint(1, 4))])]

    def size(self):
        return self.random.choice(SIZES)

    def new_input(self, shape, dtype=None):
        self.inputs.append(program_input(tuple(shape), np.dtype(dtype or self.dtype)))
        return self.inputs[-1]

    def of_shape(self, shape):
        fitting = [x for x in self.values if x.size == math.prod(shape)]
        if fitting and self.random.random() < 0.7:
            return prim.reshape(self.random.choice(fitting), shape)
        self.values.insert(0, self.new_input(shape))
        return self.values[0]

    def axes(self, x):
        return [axis for axis in range(x.ndim) if self.random.random() < 0.5]

    def arithmetic(self, x):
        shape = [self.random.choice([size, size, 1]) for size in x.shape]
        combine = self.random.choice([prim.add, prim.subtract, prim.multiply, prim.maximum])
        return prim.remainder(combine(x, self.of_shape(shape)), 7)

    def choose(self, x):
        return prim.select(x < self.of_shape(x.shape), x, 1 - x)

    def reshape(self, x):
        shape, rest = [], x.size
        for _ in range(self.random.randint(0, 3)):
            shape.append(self.random.choice([size for size in SIZES if rest % size == 0]))
            rest //= shape[-1]
        shape.insert(self.random.randint(0, len(shape)), rest)
        return prim.reshape(x, shape)

    def transpose(self, x):
        return prim.transpose(x, self.random.sample(range(x.ndim), x.ndim))

    def broadcast(self, x):
        return prim.broadcast(x, [self.size() if size == 1 else size for size in x.shape])

    def reverse(self, x):
        return prim.reverse(x, self.axes(x))

    def slice(self, x):
        axis = self.random.randrange(x.ndim)
        start = self.random.randrange(x.shape[axis])
        stop = self.random.randint(start + 1, x.shape[axis])
        return prim.slice_axis(x, axis, start, stop, self.random.choice([1, 1, 2, 3]))

    def pad(self, x):
        return prim.pad(x, [self.random.choices([0, 0, 1, 2], k=2) for _ in x.shape], 2)

    def concatenate(self, x):
        return prim.concatenate([x, self.of_shape(x.shape), x], self.random.randrange(x.ndim))

    def reduce(self, x):
        kind = self.random.choice(["sum", "max", "min"])
        return prim.remainder(prim.reduce(x, kind, self.axes(x), keep=True), 7)

    def iota(self, x):
        return prim.remainder(x + prim.cast(prim.iota(x.shape[-1]), x.dtype), 7)

    def gather(self, x):
        return prim.gather(x, self.new_input([self.size()], "int32"), self.random.randrange(x.ndim))

    def scatter(self, x):
        count = self.size()
        updates = self.of_shape((count, *x.shape[1:]))
        kind = self.random.choice(["sum", "replace", "max"])
        return prim.scatter(x, self.new_input([count], "int64"), updates, kind)

    def matmul(self, x):
        x = x if x.ndim > 1 else prim.reshape(x, (1, x.size))
        batch, inner, columns = x.shape[:-2], x.shape[-1], self.random.choice([*SIZES, 70])
        if math.prod(batch) * inner * columns > LARGEST:
            return x
        if self.random.random() < 0.5:
            other = self.of_shape((*batch, inner, columns))
        else:
            other = prim.swap_last_axes(self.of_shape((*batch, columns, inner)))
        return prim.remainder(prim.matmul(x, other), 7)

    def windows(self, x):
        if x.ndim < 3:
            return x
        sizes, strides = (tuple(self.random.choices([1, 2, 3], k=x.ndim - 2)) for _ in range(2))
        return composites.windows(x, sizes, strides, (1,) * len(sizes))

    def cumulate(self, x):
        return prim.remainder(prim.cumulate(x, "sum", 0), 7)


STEPS = """arithmetic arithmetic arithmetic choose reshape reshape transpose broadcast reverse slice
    pad concatenate reduce iota gather scatter matmul windows cumulate"""


def random_program(seed):
    """A program, and arrays for its inputs."""
    builder = Builder(seed)
    choose = builder.random
    for _ in range(choose.randint(2, 14)):
        operand = choose.choice([builder.values[-1], choose.choice(builder.values)])
        value = getattr(builder, choose.choice(STEPS.split()))(operand)
        if 0 < value.size <= LARGEST and value.ndim <= 6:
            builder.values.append(value)
    outputs = [builder.values[-1], *choose.choices(builder.values, k=choose.randint(0, 2))]
    donations = {}
    for position, old in enumerate(builder.inputs):
        fitting = [x for x in builder.values if (x.size, x.dtype) == (old.size, old.dtype)]
        if fitting and choose.random() < 0.5:
            donations[len(outputs)] = position
            outputs.append(prim.reshape(choose.choice(fitting), old.shape))
    generator = np.random.default_rng(seed)
    arrays = [generator.integers(-2, 6, x.shape).astype(x.dtype) for x in builder.inputs]
    return Program(builder.inputs, outputs, donations), arrays

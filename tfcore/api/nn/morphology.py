"""Greyscale dilation and erosion."""

from typing import Any

import numpy as np

from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.defaults import name_scope
from tfcore.graph.keywords import renamed
from tfcore.graph.tensor import Tensor
from tfcore.ops import arithmetic, filling, joining, logic, patches, pooling, shaping
from tfcore.ops.padding import reverse


@renamed(filters="filter", dilations="rates")
def dilation2d(
    input: Any,
    filter: Any = None,
    strides: Any = None,
    rates: Any = None,
    padding: Any = None,
    name: str | None = None,
) -> Tensor:
    """The largest sum of a pixel and the filter's weight for it, in each window."""
    with name_scope(name, "Dilation2D", [input, filter]) as name:
        image = convert_to_tensor(input, name="input")
        weights = convert_to_tensor(filter, image.dtype, "filter")
        height, width = map(int, weights.shape.with_rank(3)[:2])

        def windows(x: Tensor) -> Tensor:
            return patches.extract_image_patches(x, [1, height, width, 1], strides, rates, padding)

        sums = windows(image) + shaping.reshape(weights, [-1])
        lowest = -np.inf if image.dtype.is_floating else image.dtype.min
        sums = logic.select_v2(windows(filling.ones_like(image)) > 0, sums, lowest)
        channels = shaping.shape(image)[3]
        pool = pooling.MaxPool(ksize=(1, height * width, 1, 1), strides=(1,) * 4, padding="VALID")
        largest = pool(shaping.reshape(sums, [-1, height * width, 1, channels]))
        return shaping.reshape(
            largest, joining.concat([shaping.shape(sums)[:3], [channels]], 0), name
        )


def erosion2d(
    value: Any, kernel: Any, strides: Any, rates: Any, padding: str, name: str | None = None
) -> Tensor:
    with name_scope(name, "erosion2d", [value, kernel]) as name:
        negated, mirrored = arithmetic.negative(value), reverse(kernel, [0, 1])
        return arithmetic.negative(dilation2d(negated, mirrored, strides, rates, padding), name)

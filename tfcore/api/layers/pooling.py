"""Pooling layers."""

from typing import Any

from tfcore.api.layers import arguments
from tfcore.api.layers.base import InputSpec, Layer
from tfcore.api.nn import pools
from tfcore.graph.tensor import Tensor

_FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "MAX": (pools.max_pool1d, pools.max_pool, pools.max_pool3d),
    "AVG": (pools.avg_pool1d, pools.avg_pool, pools.avg_pool3d),
}


class Pooling(Layer):
    kind: str
    rank: int

    def __init__(
        self,
        pool_size: Any,
        strides: Any,
        padding: str = "valid",
        data_format: str = "channels_last",
        name: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(name=name, **kwargs)
        self.pool_size = arguments.per_spatial_axis(pool_size, self.rank, "pool_size")
        self.strides = arguments.per_spatial_axis(strides, self.rank, "strides")
        self.padding = arguments.padding(padding)
        self.data_format = arguments.data_format(data_format)
        self.input_spec = InputSpec(ndim=self.rank + 2)

    def call(self, inputs: Any) -> Tensor:
        pool = _FUNCTIONS[self.kind][self.rank - 1]
        form = arguments.op_format(self.data_format, self.rank)
        return pool(inputs, self.pool_size, self.strides, self.padding.upper(), form)


class MaxPooling1D(Pooling):
    kind, rank = "MAX", 1


class MaxPooling2D(Pooling):
    kind, rank = "MAX", 2


class MaxPooling3D(Pooling):
    kind, rank = "MAX", 3


class AveragePooling1D(Pooling):
    kind, rank = "AVG", 1


class AveragePooling2D(Pooling):
    kind, rank = "AVG", 2


class AveragePooling3D(Pooling):
    kind, rank = "AVG", 3

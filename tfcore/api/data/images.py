"""`tf.image.decode_image`, which ends in a conversion that the decoders know nothing of."""

from typing import Any

from tfcore.api.image.colour import convert_image_dtype
from tfcore.graph import dtypes
from tfcore.graph.defaults import name_scope
from tfcore.graph.tensor import Tensor
from tfcore.ops.inputs.images import DecodeImage


def decode_image(
    contents: Any,
    channels: int | None = None,
    dtype: Any = dtypes.uint8,
    name: str | None = None,
    expand_animations: bool = True,
) -> Tensor:
    if channels not in (None, 0, 1, 3, 4):
        raise ValueError(f"channels must be in (None, 0, 1, 3, 4), got {channels}")
    with name_scope(name, "decode_image", [contents]):
        depth = dtypes.uint8 if dtypes.as_dtype(dtype) is dtypes.uint8 else dtypes.uint16
        decode = DecodeImage(
            channels=channels or 0, dtype=depth, expand_animations=expand_animations
        )
        return convert_image_dtype(decode(contents), dtype)

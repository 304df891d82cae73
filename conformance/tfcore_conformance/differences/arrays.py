"""Differences in the ops that move data."""

import numpy as np

from tfcore_conformance.differences.base import Difference, is_channels_first

DIFFERENCES = [
    Difference(
        "RandomGammaGrad",
        "float64 keeps more digits. TensorFlow's result can be off by 1e-12 of itself.",
        lambda case: case.inputs[0].dtype == np.float64,
    ),
    Difference(
        "SpaceToDepth DepthToSpace",
        "Channels-first data works on the CPU too.",
        is_channels_first,
        aspect="error",
    ),
    Difference(
        "SpaceToBatchND BatchToSpaceND",
        "The number of block axes need not be known until the op runs.",
        lambda case: case.declared[1] in (None, (None,)),
        aspect="error",
    ),
    Difference(
        "GatherV2",
        "With batch_dims and a negative axis, the gradient agrees with finite differences. "
        "TensorFlow's does not.",
        lambda case: case.op.attrs()["batch_dims"] and case.inputs[2] < 0,
        kind="oracle-gradients",
    ),
    Difference(
        "GatherV2",
        "The inferred shape allows for batch_dims. TensorFlow's counts those axes twice.",
        lambda case: case.op.attrs()["batch_dims"],
        aspect="static shape",
    ),
    Difference(
        "SplitV",
        "A single piece may have the size -1.",
        lambda case: case.inputs[1].tolist() == [-1],
        aspect="error",
    ),
    Difference(
        "Substr",
        "The shapes of pos and len need only be compatible at build time, not equally well known.",
        lambda case: len(set(case.declared[1:])) > 1,
        aspect="error",
    ),
    Difference(
        "Tile Where",
        "Every dtype works.",
        lambda case: case.inputs[0].dtype.name in ("uint16", "uint32", "uint64", "float16"),
        aspect="error",
    ),
]

"""Where tfcore knowingly departs from an outside judge, and why. `docs/support.md` lists these."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tfcore_conformance.comparing import is_inexact, widened
from tfcore_conformance.op_cases import OpCase


class NotTheDerivative(NamedTuple):
    from_order: int
    reason: str


# Gradients that follow TensorFlow where it does not follow calculus.
NOT_THE_DERIVATIVE: dict[str, NotTheDerivative] = {
    **dict.fromkeys(
        ("DynamicStitch", "TensorScatterUpdate"),
        NotTheDerivative(1, "Of rows with equal indices, the overwritten ones get a gradient too."),
    ),
    "Cholesky": NotTheDerivative(1, "It is made symmetric, though only one triangle is read."),
}


@dataclass(frozen=True)
class Difference:
    """A disagreement with TensorFlow, about `aspect`, in the checks of `kind` on `ops`.

    It is excused in the cases that `when` picks. If `values` marks the input elements to blame,
    the case must still agree once those are replaced. `version` is how TensorFlow's starts.
    """

    ops: str
    reason: str
    when: Callable[[OpCase], Any] = lambda case: True
    values: Callable[[np.ndarray], Any] | None = None
    aspect: str = "value"
    kind: str = "oracle"
    version: str = ""

    def without_cause(self, case: OpCase) -> OpCase:
        def replaced(array: np.ndarray) -> np.ndarray:
            assert self.values
            with np.errstate(all="ignore"):
                return np.where(self.values(widened(array)), np.array(0.75, array.dtype), array)

        return case.with_floats(replaced)

    def applies_to(self, case: OpCase) -> bool:
        if not self.when(case):
            return False
        with np.errstate(all="ignore"):
            floats = map(widened, filter(is_inexact, case.arrays))
            return self.values is None or any(np.any(self.values(array)) for array in floats)


_CONVOLUTIONS = (
    "Conv2D Conv2DBackpropInput Conv2DBackpropFilter Conv3D Conv3DBackpropInputV2 "
    "Conv3DBackpropFilterV2 DepthwiseConv2dNative DepthwiseConv2dNativeBackpropInput "
    "DepthwiseConv2dNativeBackpropFilter"
)
_POOLS = (
    "MaxPool MaxPoolGrad MaxPoolGradGrad MaxPool3D MaxPool3DGrad MaxPool3DGradGrad "
    "AvgPool AvgPoolGrad AvgPool3D AvgPool3DGrad"
)
_FIRST_MAXIMUM = (
    "A tie goes to the first maximum, as in 2-D. TensorFlow's CPU kernel gives the whole gradient "
    "to every element near the maximum."
)


def _is_channels_first(case: OpCase) -> bool:
    return case.op.attrs()["data_format"].startswith("NC")


def _is_beyond_cpu_convolution(case: OpCase) -> bool:
    op: Any = case.op
    # Either operand may be given by its sizes alone.
    image, filters = (x.tolist() if x.ndim == 1 else x.shape for x in case.inputs[:2])
    if _is_channels_first(case) or (max(op.dilations) > 1 and op.type_name != "Conv2D"):
        return True
    return op.strides[1] != op.strides[2] if op.is_depthwise else image[-1] != filters[-2]


_NN_DIFFERENCES = [
    *(
        Difference(
            _CONVOLUTIONS,
            "Channels-first data, groups, dilations and unequal strides all work. TensorFlow's CPU "
            "kernels refuse or ignore some of them.",
            _is_beyond_cpu_convolution,
            aspect=aspect,
            kind=kind,
        )
        for kind in ("oracle", "oracle-gradients")
        for aspect in ("error", "value", "shape")
    ),
    Difference(
        _POOLS, "Channels-first data works on the CPU too.", _is_channels_first, aspect="error"
    ),
    Difference("MaxPool3DGrad", _FIRST_MAXIMUM),
    Difference("MaxPool3D MaxPool3DGradGrad", _FIRST_MAXIMUM, kind="oracle-gradients"),
    Difference(
        "ExtractImagePatches",
        "Every real dtype works.",
        lambda case: case.inputs[0].dtype in (np.uint32, np.uint64),
        aspect="error",
    ),
    Difference(
        "ExtractVolumePatches",
        "The result is inferred to have rank 5. With unknown sizes, TensorFlow infers rank 4.",
        aspect="static shape",
    ),
    Difference(
        "SoftmaxCrossEntropyWithLogits",
        "A size of 1 may broadcast, so it does not settle an unknown size.",
        lambda case: any(1 in array.shape for array in case.arrays),
        aspect="static shape",
    ),
    Difference(
        "Softplus",
        "Small results are accurate. TensorFlow rounds 1 + exp(x) before the logarithm.",
        values=lambda x: x < -1,
    ),
    Difference(
        "SeluGrad",
        "The slope at zero is that above it, for bfloat16 as for the other dtypes.",
        lambda case: case.inputs[0].dtype.name == "bfloat16",
        values=lambda x: x == 0,
    ),
    Difference(
        "Elu Selu Softplus",
        "Extreme bfloat16 inputs give finite results. TensorFlow's exponential overflows.",
        lambda case: case.inputs[0].dtype.name == "bfloat16",
        values=lambda x: ~(np.abs(x) < 80),
    ),
    Difference(
        "BiasAddGrad",
        "Channels-first data is summed per channel when all later axes have size 1 too.",
        lambda case: _is_channels_first(case) and set(case.inputs[0].shape[2:]) == {1},
    ),
    Difference(
        "ResizeBilinearGrad",
        "bfloat16 works.",
        lambda case: case.inputs[1].dtype.name == "bfloat16",
        aspect="error",
    ),
    Difference(
        "ResizeBilinear ResizeBicubic",
        "A float64 gradient is summed in float64. TensorFlow rounds each term to float32.",
        lambda case: case.inputs[0].dtype == np.float64,
        kind="oracle-gradients",
    ),
    Difference(
        "ResizeArea",
        "Aligning the corners of a single pixel repeats it. TensorFlow gives NaN.",
        lambda case: case.op.attrs()["align_corners"] and 1 in case.inputs[0].shape[1:3],
    ),
    Difference(
        "ResizeBilinearGrad ResizeBicubicGrad",
        "A float64 gradient is summed in float64. TensorFlow rounds each term to float32.",
        lambda case: case.inputs[1].dtype == np.float64,
    ),
]


def _computes_vectors(case: OpCase) -> bool:
    return any(case.op.attrs().get(flag) for flag in ("compute_v", "compute_uv"))


_MATHS_DIFFERENCES = [
    Difference(
        "Sqrt Rsqrt",
        "Infinity, zero and subnormals give IEEE's results, unlike TensorFlow's vector code.",
        values=lambda x: np.isinf(x) | (np.abs(x) < np.finfo(np.float32).tiny),
    ),
    Difference(
        "Sigmoid",
        "Small results keep their relative accuracy. TensorFlow's have an absolute error of 1e-7.",
        values=lambda x: x.real < 0,
    ),
    Difference(
        "Log1p",
        "For complex input, both round 1 + x first, and then lose different digits.",
        when=lambda case: case.arrays[0].dtype.kind == "c",
        values=lambda x: np.abs(x) < 0.5,
    ),
    Difference(
        "Lgamma",
        "Beside a pole, TensorFlow's digamma loses digits that ours keeps.",
        values=lambda x: x < 0,
        kind="oracle-gradients",
    ),
    Difference(
        "MatrixSolveLs",
        "With no equations the solution is zero. TensorFlow leaves its memory unset.",
        when=lambda case: case.arrays[0].size == 0,
    ),
    Difference("TopKV2", "NaN sorts last. In TensorFlow it disorders the row.", values=np.isnan),
    Difference(
        "Mean",
        "Integers are summed in 64 bits. TensorFlow lets the sum and the count wrap around.",
        when=lambda case: case.arrays[0].dtype.kind in "iu",
    ),
    Difference(
        "FloorDiv",
        "Integers near their limits divide exactly. TensorFlow's formula overflows.",
        when=lambda case: (
            case.arrays[0].dtype.kind == "i"
            and sum(np.abs(widened(x)).max(initial=0) for x in case.arrays)
            > np.iinfo(case.arrays[0].dtype).max
        ),
    ),
    *(
        Difference(
            "SelfAdjointEigV2 Svd",
            "The sign of each vector is arbitrary, and LAPACK's choice differs from TensorFlow's.",
            when=_computes_vectors,
            kind=kind,
        )
        for kind in ("oracle", "oracle-gradients")
    ),
    Difference(
        "SelfAdjointEigV2 Svd",
        "Vectors that were not asked for are empty, as declared. TensorFlow gives a stray scalar.",
        when=lambda case: not _computes_vectors(case),
        aspect="shape",
    ),
    Difference(
        "Cumprod MatrixDeterminant MatrixSolveLs MatrixSquareRoot MulNoNan TridiagonalSolve "
        "UnsortedSegmentProd Xdivy Xlogy",
        "Complex gradients are conjugated, as for every other op. TensorFlow leaves that out.",
        when=lambda case: case.arrays[0].dtype.kind == "c",
        kind="oracle-gradients",
    ),
    Difference(
        "MatrixInverse",
        "The gradient allows for `adjoint`, which TensorFlow's ignores.",
        when=lambda case: case.op.attrs()["adjoint"],
        kind="oracle-gradients",
    ),
]

_ARRAY_DIFFERENCES = [
    Difference(
        "RandomGammaGrad",
        "float64 keeps more digits. TensorFlow's result can be off by 1e-12 of itself.",
        lambda case: case.inputs[0].dtype == np.float64,
    ),
    Difference(
        "SpaceToDepth DepthToSpace",
        "Channels-first data works on the CPU too.",
        _is_channels_first,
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
        "The rank of pos or len may be unknown while the other's is known.",
        lambda case: None in (case.declared or ())[1:],
        aspect="error",
    ),
    Difference(
        "Tile Where",
        "Every dtype works.",
        lambda case: case.inputs[0].dtype.name in ("uint32", "uint64", "float16"),
        aspect="error",
    ),
]

DIFFERENCES = [
    *_ARRAY_DIFFERENCES,
    *_MATHS_DIFFERENCES,
    *_NN_DIFFERENCES,
    Difference(
        "Maximum Minimum Max Min",
        "NaN always wins. In TensorFlow that depends on the operands' order and position.",
        values=np.isnan,
    ),
]


def differences_for(case: OpCase, kind: str, aspect: str, version: str) -> Iterator[Difference]:
    for difference in DIFFERENCES:
        if (
            case.op.type_name in difference.ops.split()
            and (kind, aspect) == (difference.kind, difference.aspect)
            and version.startswith(difference.version)
            and difference.applies_to(case)
        ):
            yield difference

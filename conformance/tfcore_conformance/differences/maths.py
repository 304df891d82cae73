"""Differences in arithmetic, reductions and linear algebra."""

import numpy as np

from tfcore.plugin.dtypes import HALVES
from tfcore_conformance.comparing import widened
from tfcore_conformance.differences.base import Difference
from tfcore_conformance.op_cases import OpCase


def _computes_vectors(case: OpCase) -> bool:
    return any(case.op.attrs().get(flag) for flag in ("compute_v", "compute_uv"))


DIFFERENCES = [
    Difference(
        "IgammaGradA",
        "float64 keeps more digits. TensorFlow's result can be off by 1e-12.",
        lambda case: case.inputs[0].dtype == np.float64,
    ),
    Difference(
        "Exp Expm1",
        "Results just under the largest float are finite. TensorFlow's overflow a little early.",
        values=lambda x: (np.abs(x.real - 88.5) < 0.25) | (np.abs(x.real - 709.6) < 0.25),
    ),
    Difference(
        "FloorDiv",
        "A 16-bit quotient is floored before it is rounded. TensorFlow rounds it first.",
        lambda case: case.arrays[0].dtype in HALVES,
    ),
    Difference(
        "Maximum Minimum Max Min",
        "NaN always wins. In TensorFlow that depends on the operands' order and position.",
        values=np.isnan,
    ),
    Difference(
        "Cast",
        "`Truncate` truncates to bfloat16 from every float. TensorFlow rounds all but float32.",
        lambda case: (
            case.op.attrs()["Truncate"]
            and case.op.attrs()["DstT"].name == "bfloat16"
            and case.inputs[0].dtype != np.float32
        ),
    ),
    Difference(
        "SparseTensorDenseMatMul",
        "`adjoint_a` conjugates complex values. TensorFlow only transposes them.",
        lambda case: case.op.attrs()["adjoint_a"] and case.inputs[1].dtype.kind == "c",
    ),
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
        "Mean SegmentMean",
        "Integers are summed in 64 bits. TensorFlow lets the sum and the count wrap around.",
        when=lambda case: case.arrays[0].dtype.kind in "iu",
    ),
    Difference(
        "FloorDiv",
        "Integers near their limits divide exactly. TensorFlow's formula overflows.",
        when=lambda case: (
            case.arrays[0].dtype.kind == "i"
            and sum(np.abs(widened(x)).max(initial=0) for x in case.arrays)
            >= np.iinfo(case.arrays[0].dtype).max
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

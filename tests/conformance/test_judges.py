"""The judges that do not lean on the reference catch what all backends would get wrong alike."""

import numpy as np
import pytest

from tfcore.graph.domain import EXACT, ROUNDED, SUMMED
from tfcore.ops import arithmetic, elementary
from tfcore.plugin import HOST_KERNELS
from tfcore.plugin import primitives as prim
from tfcore.plugin.dtypes import BFLOAT16
from tfcore_conformance import catalog
from tfcore_conformance.comparing import compare
from tfcore_conformance.running import Profile, run_check
from tfcore_conformance.subject import REFERENCE
from tfcore_conformance.verdicts import Disagreement


def first_failure(title):
    return run_check(catalog.find(title), REFERENCE, Profile(shrinks=False)).failures[0].message


def test_a_wrong_gradient(monkeypatch):
    monkeypatch.setattr(arithmetic.Neg, "gradient", lambda self, op, upstream: -1.001 * upstream)
    assert first_failure("gradients/Neg").startswith("gradient: the gradient of order 1")


def test_a_wrong_second_gradient(monkeypatch):
    from tfcore.ops.basic import stop_gradient

    def gradient(self, op, upstream):
        (x,) = op.inputs
        return upstream * (x + stop_gradient(x))

    monkeypatch.setattr(arithmetic.Square, "gradient", gradient)
    assert first_failure("gradients/Square").startswith("gradient: the gradient of order 2")


def test_a_wrong_static_shape(monkeypatch):
    monkeypatch.setattr(arithmetic.Neg, "infer", lambda self, x: x.shape and (*x.shape[:-1], 99))
    assert first_failure("ops/Neg").startswith("static shape")


def test_a_formula_that_loses_digits(monkeypatch):
    monkeypatch.setattr(elementary.Log1p, "lower", lambda self, x: prim.log(1 + x))
    assert "judged by float64" in first_failure("ops/Log1p")


def test_a_wrong_reference_kernel(monkeypatch):
    monkeypatch.setitem(HOST_KERNELS._table, ("remainder", np.dtype(np.int32)), np.mod)
    assert "judged by plain Python" in first_failure("primitives/remainder")


EPSILON = 2.0**-23


@pytest.mark.parametrize(
    ("got", "expected", "dtype", "tolerance", "agrees"),
    [
        (1 + EPSILON, 1, np.float32, EXACT, False),
        (1 + 4 * EPSILON, 1, np.float32, ROUNDED, True),
        (1 + 5 * EPSILON, 1, np.float32, ROUNDED, False),
        (1e-9, 0, np.float32, ROUNDED, False),
        (1e-9, 0, np.float32, SUMMED, True),
        (0, 1e-40, np.float32, EXACT, True),
        (-0.0, 0.0, np.float32, EXACT, False),
        (np.nan, np.nan, np.float32, EXACT, True),
        (np.nan, 1, np.float32, SUMMED, False),
        (1, np.inf, np.float32, SUMMED, False),
        (-np.inf, np.inf, np.float32, SUMMED, False),
        (1 + 2**-7, 1, BFLOAT16, SUMMED, True),
        (1 + 2**-6, 1, BFLOAT16, SUMMED, False),
        (2**62 + 1, 2**62, np.int64, SUMMED, False),
    ],
)
def test_what_counts_as_agreement(got, expected, dtype, tolerance, agrees):
    pair = np.array(got, dtype), np.array(expected, dtype)
    try:
        compare("it", *pair, tolerance, magnitude=lambda: 1.0, signed_zeros=True)
    except Disagreement:
        assert not agrees
    else:
        assert agrees

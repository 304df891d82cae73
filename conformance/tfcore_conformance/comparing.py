"""Compare a result with the expected one: dtype, then shape, then values."""

from collections.abc import Callable
from typing import Any

import ml_dtypes
import numpy as np

from tfcore.graph.domain import EXACT, ROUNDED, Tolerance
from tfcore.plugin.dtypes import COMPLEX, HALVES, INEXACT
from tfcore_conformance.verdicts import Disagreement


def is_inexact(array: np.ndarray) -> bool:
    return array.dtype in INEXACT or array.dtype in HALVES


def widened(array: np.ndarray) -> np.ndarray:
    return array.astype(np.complex128 if array.dtype in COMPLEX else np.float64)


def largest_finite(*arrays: np.ndarray) -> float:
    sizes = [np.abs(widened(array)) for array in arrays if is_inexact(array)]
    return max((float(x.max(initial=0, where=np.isfinite(x))) for x in sizes), default=0)


def compare(
    what: str,
    got: np.ndarray,
    expected: np.ndarray,
    tolerance: Tolerance = EXACT,
    *,
    magnitude: Callable[[], Any] | None = None,
    signed_zeros: bool = False,
    rounds_halves_once: bool = True,
    where: Any = True,
) -> None:
    """Raise a Disagreement unless the elements chosen by `where` agree.

    `magnitude` gives the size of the terms that may have cancelled. With `signed_zeros` an exact
    result must match in the sign of zero too. `rounds_halves_once` holds 16-bit floats to
    float32's accuracy and one last rounding.
    """
    if got.dtype != expected.dtype:
        raise Disagreement("dtype", f"{what} is {got.dtype}, not {expected.dtype}")
    if got.shape != expected.shape:
        raise Disagreement("shape", f"{what} has shape {got.shape}, not {expected.shape}")
    if not is_inexact(expected):
        _report(what, got, expected, np.asarray(got != expected) & where, "")
        return
    if expected.dtype in COMPLEX and not tolerance.ulps and not signed_zeros:
        # No complex product or quotient is correctly rounded.
        tolerance = ROUNDED
    with np.errstate(all="ignore"):
        found, wanted = widened(got), widened(expected)
        same = (found == wanted) | (np.isnan(found) & np.isnan(wanted))
        if expected.dtype in COMPLEX:
            same |= ~np.isfinite(found) & ~np.isfinite(wanted)
        elif signed_zeros and not tolerance.ulps:
            same &= (np.signbit(found) == np.signbit(wanted)) | (wanted != 0)
        wrong = ~same & where
        if wrong.any():
            terms = magnitude() if magnitude and tolerance.cancels else 0
            allowed = _allowance(wanted, expected.dtype, tolerance, terms, rounds_halves_once)
            wrong &= ~(
                (np.abs(found - wanted) <= allowed) & np.isfinite(wanted) & (found != wanted)
            )
    _report(what, got, expected, wrong, f" (tolerance {tolerance.ulps:g} ulps: {tolerance.reason})")


def _allowance(
    wanted: np.ndarray, dtype: np.dtype, tolerance: Tolerance, terms: Any, rounds_halves_once: bool
) -> np.ndarray:
    limits, single = ml_dtypes.finfo(dtype), np.finfo(np.float32)
    epsilon, size = float(limits.eps), np.abs(wanted)
    scale = np.fmax(np.fmax(size, tolerance.floor), terms)
    # Results below the smallest normal number may be flushed to zero. float16 has none such.
    flushed = float(single.tiny if dtype in HALVES else limits.tiny) * max(1, tolerance.ulps)
    if dtype not in HALVES or not tolerance.ulps:
        return tolerance.ulps * epsilon * scale + flushed
    if not rounds_halves_once:
        return tolerance.ulps * epsilon * np.fmax(scale, float(limits.tiny)) + flushed
    last_rounding = epsilon * np.fmax(size, float(limits.tiny))
    return tolerance.ulps * float(single.eps) * scale + last_rounding + flushed


def _report(what: str, got: np.ndarray, expected: np.ndarray, wrong: Any, note: str) -> None:
    if np.any(wrong):
        at = tuple(np.argwhere(wrong)[0].tolist())
        raise Disagreement(
            "value",
            f"{what}{list(at) or ''} is {got[at]!s}, not {expected[at]!s}; "
            f"{np.count_nonzero(wrong)} of {got.size} elements differ{note}",
        )


def check_unchanged(what: str, array: np.ndarray, original: np.ndarray) -> None:
    try:
        compare(what, array, original, signed_zeros=True)
    except Disagreement as difference:
        raise Disagreement("memory", f"{what} was overwritten ({difference})") from None


def check_owned(results: list[np.ndarray], others: list[np.ndarray]) -> None:
    """Each result is the caller's to keep and to change."""
    for at, result in enumerate(results):
        if result.size and not result.flags.writeable:
            raise Disagreement("memory", f"result {at} is read-only")
        if any(np.shares_memory(result, other) for other in [*others, *results[:at]]):
            raise Disagreement("memory", f"result {at} shares memory with a feed or another result")

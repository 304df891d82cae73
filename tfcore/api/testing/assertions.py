"""The assertions of `tf.test.TestCase`."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from absl.testing import absltest
from google.protobuf import text_format

from tfcore.graph import dtypes, errors, nest
from tfcore.graph.composite import is_tensor
from tfcore.graph.device_spec import merge_device_names


def _as_mapping(value: Any) -> Any:
    return value._asdict() if hasattr(value, "_asdict") else value


class ArrayAssertions(absltest.TestCase):
    """Each takes tensors too, and evaluates them."""

    def evaluate(self, tensors: Any) -> Any:
        raise NotImplementedError

    def _evaluated(self, *values: Any) -> list[Any]:
        """In one run, so that they share their random numbers."""
        leaves = nest.flatten(list(values))
        if not (tensors := [leaf for leaf in leaves if is_tensor(leaf)]):
            return list(values)
        results = iter(self.evaluate(tensors))
        return nest.pack_sequence_as(
            list(values), [next(results) if is_tensor(leaf) else leaf for leaf in leaves]
        )

    def _array(self, value: Any) -> np.ndarray:
        return np.asarray(*self._evaluated(value))

    def _assert_close(self, a: Any, b: Any, rtol: float, atol: float, where: str) -> None:
        if isinstance(a, Mapping) or isinstance(b, Mapping):
            a, b = _as_mapping(a), _as_mapping(b)
            self.assertTrue(isinstance(a, Mapping) and isinstance(b, Mapping), f"{a} {b} {where}")
            self.assertCountEqual(a, b, where)
            pairs = [(key, a[key], b[key]) for key in a]
        elif isinstance(a, (list, tuple)) and any(map(np.iterable, a)) and np.iterable(b):
            self.assertEqual(len(a), len(list(b)), f"The lengths differ. {where}")
            pairs = list(zip(range(len(a)), a, b))
        else:
            self.assertEqual(np.shape(a), np.shape(b), f"The shapes differ. {where}")
            wide = [np.asarray(x) + np.float64(0) for x in (a, b)]
            np.testing.assert_allclose(wide[0], wide[1], rtol, atol, err_msg=where)
            return
        for key, first, second in pairs:
            self._assert_close(first, second, rtol, atol, f"{where}[{key!r}]")

    def assertAllClose(
        self, a: Any, b: Any, rtol: float = 1e-6, atol: float = 1e-6, msg: Any = None
    ) -> None:
        a, b = self._evaluated(a, b)
        self._assert_close(a, b, rtol, atol, str(msg or ""))

    def assertAllCloseAccordingToType(
        self,
        a: Any,
        b: Any,
        rtol: float = 1e-6,
        atol: float = 1e-6,
        float_rtol: float = 1e-6,
        float_atol: float = 1e-6,
        half_rtol: float = 1e-3,
        half_atol: float = 1e-3,
        bfloat16_rtol: float = 1e-2,
        bfloat16_atol: float = 1e-2,
        msg: Any = None,
    ) -> None:
        a, b = map(np.asarray, self._evaluated(a, b))
        by_type = {
            dtypes.float32.numpy: (float_rtol, float_atol),
            dtypes.complex64.numpy: (float_rtol, float_atol),
            dtypes.float16.numpy: (half_rtol, half_atol),
            dtypes.bfloat16.numpy: (bfloat16_rtol, bfloat16_atol),
        }
        rtols, atols = zip((rtol, atol), *(by_type.get(x.dtype, (0, 0)) for x in (a, b)))
        self.assertAllClose(a, b, max(rtols), max(atols), msg)

    def assertNotAllClose(self, a: Any, b: Any, **kwargs: Any) -> None:
        with self.assertRaises(AssertionError, msg="The values are close at all elements."):
            self.assertAllClose(a, b, **kwargs)

    def assertAllEqual(self, a: Any, b: Any, msg: Any = None) -> None:
        a, b = map(np.asarray, self._evaluated(a, b))
        self.assertEqual(a.shape, b.shape, f"The shapes differ. {msg or ''}")
        np.testing.assert_array_equal(a, b, err_msg=str(msg or ""))

    def assertNotAllEqual(self, a: Any, b: Any, msg: Any = None) -> None:
        with self.assertRaises(AssertionError, msg=msg or "The values are equal at all elements."):
            self.assertAllEqual(a, b)

    def assertAllGreater(self, a: Any, comparison_target: Any) -> None:
        self.assertGreater(self._array(a).min(), comparison_target)

    def assertAllGreaterEqual(self, a: Any, comparison_target: Any) -> None:
        self.assertGreaterEqual(self._array(a).min(), comparison_target)

    def assertAllLess(self, a: Any, comparison_target: Any) -> None:
        self.assertLess(self._array(a).max(), comparison_target)

    def assertAllLessEqual(self, a: Any, comparison_target: Any) -> None:
        self.assertLessEqual(self._array(a).max(), comparison_target)

    def assertAllInRange(
        self,
        target: Any,
        lower_bound: Any,
        upper_bound: Any,
        open_lower_bound: bool = False,
        open_upper_bound: bool = False,
    ) -> None:
        array = self._array(target)
        above = array > lower_bound if open_lower_bound else array >= lower_bound
        below = array < upper_bound if open_upper_bound else array <= upper_bound
        outside = array[~(above & below)]
        self.assertEqual(outside.size, 0, f"{outside} lie outside {lower_bound} to {upper_bound}.")

    def assertAllInSet(self, target: Any, expected_set: Any) -> None:
        others = np.setdiff1d(self._array(target), list(expected_set))
        self.assertEqual(others.size, 0, f"{others} are not in {expected_set}.")

    def assertNear(self, f1: Any, f2: Any, err: float, msg: Any = None) -> None:
        f1, f2 = self._evaluated(f1, f2)
        self.assertTrue(f1 == f2 or abs(f1 - f2) <= err, f"{f1} != {f2} +/- {err} {msg or ''}")

    def assertArrayNear(self, farray1: Any, farray2: Any, err: float, msg: Any = None) -> None:
        self.assertAllClose(farray1, farray2, rtol=0, atol=err, msg=msg)

    def assertNDArrayNear(self, ndarray1: Any, ndarray2: Any, err: float, msg: Any = None) -> None:
        distance = np.linalg.norm(np.subtract(*self._evaluated(ndarray1, ndarray2)))
        self.assertLess(distance, err, msg)

    def assertDTypeEqual(self, target: Any, expected_dtype: Any) -> None:
        self.assertEqual(self._array(target).dtype, expected_dtype)

    def assertShapeEqual(self, np_array: np.ndarray, tf_tensor: Any, msg: Any = None) -> None:
        self.assertEqual(list(np_array.shape), tf_tensor.get_shape().as_list(), msg)

    def assertDeviceEqual(self, device1: str, device2: str, msg: Any = None) -> None:
        self.assertEqual(merge_device_names("", device1), merge_device_names("", device2), msg)

    def assertProtoEquals(
        self, expected_message_maybe_ascii: Any, message: Any, msg: Any = None
    ) -> None:
        expected = expected_message_maybe_ascii
        if isinstance(expected, str):
            expected = text_format.Merge(expected, type(message)())
        as_text = text_format.MessageToString
        self.assertMultiLineEqual(as_text(expected), as_text(message), msg)

    @contextmanager
    def assertRaisesWithPredicateMatch(  # type: ignore[override]
        self, exception_type: Any, expected_err_re_or_predicate: str | Callable[[Any], Any]
    ) -> Iterator[None]:
        wanted = expected_err_re_or_predicate
        with self.assertRaises(exception_type) as caught:
            yield
        error = caught.exception
        matches = wanted(error) if callable(wanted) else re.search(wanted, str(error))
        self.assertTrue(matches, f"{error!r} does not match {wanted!r}.")

    def assertRaisesOpError(self, expected_err_re_or_predicate: Any) -> Any:
        return self.assertRaisesWithPredicateMatch(errors.OpError, expected_err_re_or_predicate)

    # Python 3.12 dropped these names, which tests of that time use.
    assertEquals = absltest.TestCase.assertEqual
    assertItemsEqual = absltest.TestCase.assertCountEqual
    assertRaisesRegexp = absltest.TestCase.assertRaisesRegex
    assertRegexpMatches = absltest.TestCase.assertRegex

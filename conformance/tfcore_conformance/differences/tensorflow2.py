"""Where TensorFlow 2 has changed, and tfcore stays with 1.15.5."""

from functools import partial

import numpy as np

from tfcore_conformance.comparing import is_inexact
from tfcore_conformance.differences.base import Difference

_changed = partial(Difference, version="2")

DIFFERENCES = [
    _changed(
        "CumulativeLogsumexp",
        "An empty sum gives the lowest finite number. 2.x gives minus infinity.",
        lambda case: case.op.attrs()["exclusive"],
    ),
    _changed(
        "Digamma",
        "At a pole the result is infinity. 2.x gives minus infinity or NaN.",
        values=lambda x: (x <= 0) & (x == np.floor(x)),
    ),
    _changed(
        "MaxPoolWithArgmax",
        "An empty image is accepted. 2.x refuses it.",
        lambda case: case.inputs[0].size == 0,
        aspect="error",
    ),
    _changed(
        "Range",
        "Floats are made by adding the step again and again. 2.x multiplies it.",
        lambda case: is_inexact(case.inputs[0]),
    ),
    _changed("Sign", "The sign of NaN is 0. In 2.x it is NaN.", values=np.isnan),
    _changed(
        "DynamicStitch",
        "An overwritten row gets a gradient. In 2.x it gets zeros.",
        kind="oracle-gradients",
    ),
    _changed(
        "Qr Svd",
        "There is no gradient for complex matrices. 2.x has one.",
        lambda case: case.inputs[0].dtype.kind == "c",
        aspect="none",
        kind="oracle-gradients",
    ),
    _changed(
        "ResizeBilinearGrad",
        "It has a gradient. In 2.x that is None, and 1.15.5 has none defined.",
        aspect="none",
        kind="oracle-gradients",
    ),
    _changed(
        "Xlogy",
        "Where x is 0, so is its gradient. In 2.x it is log(y).",
        values=lambda x: x == 0,
        kind="oracle-gradients",
    ),
]

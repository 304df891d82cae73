"""Whole models have TensorFlow 1.15.5's variables, and train as they do there."""

import json

import numpy as np
import pytest

import tfcore as tf
from models import record

TOLERANCE = {"rtol": 0, "atol": 1e-4}


@pytest.mark.parametrize("name", record.names())
def test_model_trains_as_in_tensorflow(name, engine):
    expected = json.loads((record.MODELS / f"{name}.json").read_text(encoding="utf-8"))
    got = record.train(tf, name)
    assert got["variables"] == expected["variables"]
    assert got["trainable"] == expected["trainable"]
    np.testing.assert_allclose(got["losses"], expected["losses"], **TOLERANCE)
    assert got["outputs"].keys() == expected["outputs"].keys()
    for key, value in expected["outputs"].items():
        np.testing.assert_allclose(
            got["outputs"][key], value, **TOLERANCE, err_msg=key, strict=True
        )

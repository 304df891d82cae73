"""A GPU backend is the default where there is a card, and costs nothing where there is none."""

import ctypes
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

import tfcore as tf
import tfcore_cupy
import tfcore_torch
from gpu.simulation import simulated_cards
from tfcore.plugin import BackendUnavailableError
from tfcore.runtime import backends
from tfcore_cuda import detection


@pytest.fixture(autouse=True)
def without_torch(monkeypatch):
    monkeypatch.delenv("TFCORE_BACKEND", raising=False)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(backends, "_reported", set())
    monkeypatch.setattr(tfcore_torch, "find_spec", lambda name: None)


def answering(status):
    def name_error(status, name):
        ctypes.cast(name, ctypes.POINTER(ctypes.c_char_p))[0] = b"CUDA_ERROR_SOMETHING"

    return lambda: SimpleNamespace(cuInit=lambda flags: status, cuGetErrorName=name_error)


def test_no_array_library_is_imported_without_a_card():
    program = """if True:
        import sys, tfcore as tf
        print(tf.Session().backend, tf.test.is_gpu_available(), repr(tf.test.gpu_device_name()))
        print({"torch", "cupy", "cuda.bindings"} & set(sys.modules))"""
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(
        [sys.executable, "-c", program], env=environment, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("llvm False ''\nset()\n", "")


def test_a_card_and_either_library_are_enough(caplog):
    with simulated_cards(1):
        assert tf.Session().backend == "cupy"
        assert tf.Session(config=tf.ConfigProto(device_count={"GPU": 0})).backend == "llvm"
    assert not caplog.text


def test_bad_options_are_no_reason_to_use_the_cpu(monkeypatch):
    monkeypatch.setenv("TFCORE_ALLOW_TF32", "yes")
    with simulated_cards(1), pytest.raises(ValueError, match="TFCORE_ALLOW_TF32 must be 0 or 1"):
        tf.Session()


def test_a_card_without_a_library_is_reported_once(caplog, monkeypatch):
    monkeypatch.setattr(detection, "count_cards", lambda: 1)
    monkeypatch.setattr(tfcore_cupy, "find_spec", lambda name: None)
    assert [tf.Session().backend for _ in range(2)] == ["llvm", "llvm"]
    (message,) = caplog.messages
    assert "PyTorch is not installed" in message
    assert "CuPy is not installed" in message


@pytest.mark.parametrize(
    ("driver", "cause"), [(lambda: None, "cannot be loaded"), (answering(803), "ERROR_SOMETHING")]
)
def test_a_card_without_a_working_driver_is_reported(caplog, monkeypatch, driver, cause):
    monkeypatch.setattr(detection, "_is_plugged_in", lambda: True)
    monkeypatch.setattr(detection, "_driver", driver)
    monkeypatch.setattr(tfcore_cupy, "find_spec", lambda name: True)
    assert tf.Session().backend == "llvm"
    assert cause in caplog.text
    with pytest.raises(BackendUnavailableError, match=cause):
        tf.Session(backend="cupy")


@pytest.mark.parametrize("visible", ["", "-1", "7"])
def test_a_hidden_card_is_not_reported(caplog, monkeypatch, visible):
    monkeypatch.setattr(detection, "_is_plugged_in", lambda: True)
    monkeypatch.setattr(detection, "_driver", answering(100))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert tf.Session().backend == "llvm"
    assert not caplog.text

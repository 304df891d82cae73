import os
import signal

import pytest

import tfcore as tf

# Each is BACKEND-MODE.
ENGINES = os.environ.get("TFCORE_TEST_ENGINES", "numpy-direct llvm-compiled").split()


@pytest.fixture(autouse=True, scope="session")
def interruptible():
    """A shell starts background jobs with Ctrl-C ignored, and tests of Ctrl-C would then hang."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def fresh_graph():
    tf.reset_default_graph()


@pytest.fixture(params=ENGINES)
def engine(request, monkeypatch):
    """Runs a test once on each backend, as the default of every Session."""
    backend, mode = request.param.split("-")
    monkeypatch.setenv("TFCORE_BACKEND", backend)
    monkeypatch.setenv("TFCORE_MODE", mode)
    return request.param

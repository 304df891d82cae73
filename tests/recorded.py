"""Small programs, and TensorFlow 1.15.5's answers to them.

Each public function in `cases/NAME.py` takes `tf` and returns a result or raises. It runs in a
fresh default graph and an empty directory. To record `cases/NAME.json`, with TensorFlow 1.15.5:

    python tests/recorded.py NAME...

This file and the cases must run on Python 3.7.
"""

import json
import math
import os
import runpy
import sys
import tempfile
from pathlib import Path

import numpy as np

CASES = Path(__file__).resolve().parent / "cases"
RTOL, ATOL = 1e-5, 1e-6


def load_cases(path):
    defined = runpy.run_path(str(path), run_name="cases")
    return {
        name: function
        for name, function in defined.items()
        if not name.startswith("_") and getattr(function, "__module__", None) == "cases"
    }


def plain(value):
    if isinstance(value, (np.ndarray, np.generic)):
        return plain(value.tolist())
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, complex):
        return {"real": plain(value.real), "imag": plain(value.imag)}
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    return repr(value) if isinstance(value, bytes) else value


def run(case, tf):
    tf.reset_default_graph()
    home = os.getcwd()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        try:
            return plain(case(tf))
        finally:
            os.chdir(home)


def assert_agrees(got, expected, where="result"):
    """Floats agree within RTOL and ATOL. All else is exact, and 3, 3.0 and True all differ."""
    message = f"{where}: expected {expected!r:.300}, got {got!r:.300}"
    assert type(got) is type(expected), message
    if isinstance(expected, float):
        assert abs(got - expected) <= ATOL + RTOL * abs(expected), message
    elif isinstance(expected, (list, dict)):
        assert len(got) == len(expected), message
        for key in expected if isinstance(expected, dict) else range(len(expected)):
            assert_agrees(got[key], expected[key], f"{where}[{key!r}]")
    else:
        assert got == expected, message


def check(case, tf, answer):
    if "raises" not in answer:
        assert_agrees(run(case, tf), answer["result"])
        return
    try:
        result = run(case, tf)
    except Exception as error:
        if answer["raises"] not in [kind.__name__ for kind in type(error).__mro__]:
            raise
    else:
        raise AssertionError(f"expected {answer['raises']}, got {result!r:.300}")


def record(name, tf):
    lines = []
    for case_name, case in load_cases(CASES / f"{name}.py").items():
        try:
            answer = {"result": run(case, tf)}
        except Exception as error:
            answer = {"raises": type(error).__name__}
            print(f"{name}.{case_name} raises {type(error).__name__}: {error!s:.200}")
        lines.append(f'"{case_name}": {json.dumps(answer, allow_nan=False)}')
    (CASES / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    import tensorflow

    if tensorflow.__version__ != "1.15.5":
        sys.exit("Answers are recorded from TensorFlow 1.15.5.")
    tensorflow.compat.v1.logging.set_verbosity("ERROR")
    for argument in sys.argv[1:]:
        record(argument, tensorflow)

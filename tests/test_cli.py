"""The `tfcore` command. `tfcore run` is held to what `python` itself does."""

import sys
from importlib.metadata import version

import pytest

from programs import output_of, python, tfcore, write
from tfcore.cli import main

DESCRIBES_ITSELF = """
    import atexit, pickle, sys
    import neighbour

    class Mine: ...

    atexit.register(lambda: print(type(pickle.loads(pickle.dumps(Mine())))))
    print(sys.argv, sys.path, __name__, __file__, __package__, __spec__ and __spec__.name)
"""


def assert_runs_as_python(*arguments, cwd):
    ours, theirs = tfcore("run", *arguments, cwd=cwd), python(*arguments, cwd=cwd)
    assert (ours.returncode, ours.stdout) == (theirs.returncode, theirs.stdout)
    assert ours.stderr == theirs.stderr
    return ours


@pytest.mark.parametrize(
    "program", [["my dir/script.py"], ["my dir"], ["-m", "package.module"], ["-m", "package"]]
)
def test_what_a_program_sees(tmp_path, program):
    for name in "my dir/script", "my dir/__main__", "package/module", "package/__main__":
        write(tmp_path / f"{name}.py", DESCRIBES_ITSELF)
    write(tmp_path / ("neighbour.py" if "-m" in program else "my dir/neighbour.py"), "")
    arguments = ["--backend", "x", "-m", "--", "--help", "--version", "", "a b"]
    assert output_of(assert_runs_as_python(*program, *arguments, cwd=tmp_path))


@pytest.mark.parametrize(
    ("source", "status"),
    [
        (b"import sys; sys.exit(3)", 3),
        (b"import sys; sys.exit('why')", 1),
        (b"def f():\n    1 / 0\nf()", 1),
        (b"print 'Python 2'", 1),
        (b"import sys; sys.excepthook = lambda *e: print('hook', e[1]); raise KeyError(1)", 1),
        (b"\xef\xbb\xbfprint('byte-order mark')\r\nprint(2)\r\n", 0),
        (b"# coding: latin-1\nprint(ascii('\xe9'))", 0),
        (b"raise KeyboardInterrupt", -2),
    ],
)
def test_endings_and_encodings(tmp_path, source, status):
    (tmp_path / "script.py").write_bytes(source)
    assert assert_runs_as_python("script.py", cwd=tmp_path).returncode == status


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_children_get_tensorflow_and_the_backend(tmp_path, method):
    program = """
        import multiprocessing, sys
        import numpy as np
        import tensorflow as tf

        def work(number):
            with tf.Session() as session:
                return session.backend, np.int(session.run(tf.constant(number) * 2))

        if __name__ == "__main__":
            with multiprocessing.get_context(sys.argv[1]).Pool(1) as pool:
                print(pool.map_async(work, [21]).get(60))
    """
    script = write(tmp_path / "script.py", program)
    assert output_of(tfcore("run", "--backend", "numpy", script, method)) == "[('numpy', 42)]\n"


def test_old_names_come_back_in_that_process_alone(tmp_path):
    program = """
        import subprocess, sys, time
        assert "numpy" not in sys.modules
        import base64
        from collections import Mapping
        from numpy import *
        import numpy as np

        assert np.int is int and np.float is float and np.product([2, 3]) == 6
        assert isinstance({}, Mapping) and time.clock() > 0 and base64.decodestring(b"YQ==") == b"a"
        subprocess.run([sys.executable, "-c", "import time; print(hasattr(time, 'clock'))"])
    """
    assert output_of(tfcore("run", write(tmp_path / "script.py", program))) == "False\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "a command is needed"),
        (["train.py"], "there is no command 'train.py'"),
        (["run"], "a script or a module is needed"),
        (["run", "missing.py"], "can't open file 'missing.py'"),
        (["run", "--backend", "nunpy", __file__], "no backend named 'nunpy'. Known backends: "),
    ],
)
def test_mistakes_are_named(capsys, arguments, message):
    with pytest.raises(SystemExit, match="2"):
        main(arguments)
    assert message in capsys.readouterr().err


def test_version(capsys):
    assert main(["--version"]) == 0
    assert capsys.readouterr().out == f"tfcore {version('tfcore')}\n"


def test_conformance_gets_its_arguments(monkeypatch):
    monkeypatch.setattr("tfcore_conformance.cli.main", lambda argv: argv)
    assert main(["conformance", "--help", "--", "x"]) == ["--help", "--", "x"]


def test_conformance_names_its_extra(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "hypothesis", None)
    assert main(["conformance"]) == 2
    assert "tfcore[conformance]" in capsys.readouterr().err

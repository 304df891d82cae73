"""tf.app, tf.flags, tf.logging and tf.test. Flags are global, so programs run apart."""

import subprocess
import sys

import numpy as np
import pytest

import tfcore as tf

DEFINITIONS = """
import tensorflow as tf
flags = tf.app.flags
flags.DEFINE_integer(flag_name="steps", default_value=1, docstring="How many steps.")
flags.DEFINE_string("log_dir", "logs", "Where.")
tf.flags.DEFINE_bool("fast", True, "")
FLAGS = flags.FLAGS
"""
WITH_MAIN = """
def main(argv):
    tf.logging.info("steps: %d", FLAGS.steps)
    print(argv[1:], FLAGS.fast, FLAGS.log_dir)
    return 3
tf.logging.set_verbosity(tf.logging.INFO)
tf.app.run()
"""


@pytest.fixture
def run(tmp_path):
    def run(source, *arguments):
        (tmp_path / "program.py").write_text(source)
        command = [sys.executable, "-m", "tfcore", "run", tmp_path / "program.py", *arguments]
        return subprocess.run(command, capture_output=True, text=True)

    return run


def test_app_run_parses_flags_and_logs_each_line_once(run):
    done = run(DEFINITIONS + WITH_MAIN, "--steps=4", "--nofast", "--other", "word")
    assert (done.returncode, done.stdout) == (3, "['--other', 'word'] False logs\n")
    assert done.stderr == "INFO:tensorflow:steps: 4\n"


def test_help_and_a_bad_value(run):
    assert "How many steps." in run(DEFINITIONS + WITH_MAIN, "--help").stdout
    done = run(DEFINITIONS + WITH_MAIN, "--steps=many")
    assert done.returncode == 1
    assert "--steps=many" in done.stderr
    assert "Traceback" not in done.stderr


def test_flags_are_parsed_when_first_read(run):
    shown = "print(FLAGS.steps, FLAGS.__dict__['__flags']['steps'].value, 'fast' in FLAGS)"
    assert run(DEFINITIONS + shown, "--steps", "5").stdout == "5 5 True\n"


def test_test_main_reports_failures(run):
    source = """
import tensorflow as tf
class Tests(tf.test.TestCase):
    def testGood(self):
        with self.test_session():
            self.assertEqual(tf.add(1, 2).eval(), 3)
    def testBad(self):
        self.assertAllClose(tf.ones(2), [1, 2])
tf.test.main()
"""
    done = run(source)
    assert done.returncode == 1
    assert "FAIL: testBad" in done.stderr
    assert "FAILED (failures=1, skipped=1)" in done.stderr


def test_logging_by_count(caplog):
    for turn in range(5):
        tf.logging.log_every_n(tf.logging.WARN, "every %d", 3, turn)
        tf.logging.log_first_n(tf.logging.WARN, "first %d", 2, turn)
        tf.logging.debug("hidden")
    assert caplog.messages == ["every 0", "first 0", "first 1", "every 3"]


class TestTheTestCase(tf.test.TestCase):
    def test_sessions(self):
        with self.cached_session() as first:
            variable = tf.Variable(2.0)
            variable.initializer.run()
        with self.test_session() as second, self.session() as third:
            assert first is second is not third
        assert self.evaluate(variable) == 2
        with self.assertRaisesOpError("uninitialized"), self.session():
            variable.eval()

    def test_assertions_tell_right_from_wrong(self):
        x = tf.constant([1.0, 2.0])
        for name, right, wrong in [
            ("AllClose", (x, [1, 2 + 1e-7]), (x, [1, 2.001])),
            ("AllClose", ({"a": [x, 3]}, {"a": [[1, 2], 3]}), ({"a": [x, 3]}, {"a": [[1, 2], 4]})),
            ("AllClose", ([1], np.ones(1)), (1, np.ones(1))),
            ("AllCloseAccordingToType", (np.float16(1), 1.001), (np.float32(1), 1.001)),
            ("NotAllClose", (x, [1, 3]), (x, x)),
            ("AllEqual", (tf.constant(["a"]), [b"a"]), (x, [[1, 2]])),
            ("AllEqual", ([np.nan], [np.nan]), (x, [1, 3])),
            ("AllGreater", (x, 0), (x, 1)),
            ("AllLessEqual", (x, 2), (x, 1)),
            ("AllInRange", (x, 1, 2), (x, 1, 2, True)),
            ("AllInSet", (x, {1, 2, 3}), (x, [1])),
            ("Near", (1, 1.1, 0.2), (1, 1.3, 0.2)),
            ("ArrayNear", (x, [1, 2.1], 0.2), (x, [1, 2.3], 0.2)),
            ("ShapeEqual", (np.ones(2), x), (np.ones(3), x)),
            ("ProtoEquals", ("step: 1", tf.Event(step=1)), ("step: 2", tf.Event(step=1))),
        ]:
            getattr(self, f"assert{name}")(*right)
            with pytest.raises(AssertionError):
                getattr(self, f"assert{name}")(*wrong)

    def test_gradient_checks(self):
        x = tf.constant([1.0, 2.0], tf.float64)
        with self.session():
            for jacobian in tf.test.compute_gradient(x, [2], x * x[0], [2], np.array([3.0, 5.0])):
                np.testing.assert_allclose(jacobian, [[6, 5], [0, 3]])
            error = tf.test.compute_gradient_error([x], [[2]], x + tf.stop_gradient(x), [2])
        assert error == pytest.approx(1)

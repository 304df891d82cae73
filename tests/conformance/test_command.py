import json
import os
import subprocess
import sys
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest

import tfcore as tf
from tfcore.plugin import (
    HOST_KERNELS,
    Backend,
    BackendUnavailableError,
    DeviceManager,
    Gap,
    HostDevice,
    Kernels,
    hookimpl,
)
from tfcore.plugin.dtypes import FLOATS
from tfcore.runtime import backends
from tfcore_conformance.cli import main
from tfcore_conformance.pytest_suite import conformance_test
from tfcore_conformance.verdicts import Disagreement

NAN, ONE = np.array([np.nan], np.float32), np.ones(1, np.float32)

test_through_pytest = conformance_test("numpy", ops=["Neg", "negate"])


@pytest.fixture
def register(monkeypatch):
    """Makes a backend named "mine", in which each keyword replaces a float kernel."""
    monkeypatch.setattr(backends, "_registered", {})

    def register(gaps=(), **replaced):
        device = HostDevice()
        device.kernels = Kernels(HOST_KERNELS)
        for name, kernel in replaced.items():
            device.kernels.add(name, kernel, FLOATS)
        backend = Backend(1, lambda options: DeviceManager([device]), gaps)
        tf.register_backend("mine", SimpleNamespace(tfcore_backend=hookimpl(lambda: backend)))

    return register


def check(*arguments):
    return main(["--backend", "mine", *map(str, arguments)])


def test_reports_say_what_passed_and_what_failed(register, tmp_path, capsys):
    register(maximum=np.fmax)
    report, junit = tmp_path / "report.json", tmp_path / "report.xml"
    assert check("--ops", "maximum,negate", "--json", report, "--junit", junit) == 1
    assert "FAILED: primitives/maximum" in capsys.readouterr().out
    results = json.loads(report.read_text())["results"]
    statuses = {result["title"]: result["status"] for result in results}
    assert statuses == {"primitives/maximum": "failed", "primitives/negate": "passed"}
    cases = ElementTree.parse(junit).getroot()
    assert [case.get("name") for case in cases if case.find("failure") is not None] == ["maximum"]


def wrong_when_large(x):
    return -x + (x.size > 1000)


@pytest.mark.parametrize(
    ("name", "kernels"),
    [
        ("maximum", {"maximum": np.fmax}),
        ("Neg", {"negate": np.abs}),
        ("negate", {"negate": wrong_when_large}),
    ],
)
def test_a_failure_comes_with_a_short_script(name, kernels, register, tmp_path):
    register(**kernels)
    assert check("--ops", name, "--json", tmp_path / "report.json") == 1
    script = json.loads((tmp_path / "report.json").read_text())["results"][0]["failures"][0][
        "script"
    ]
    assert len(script) < 450, script
    with pytest.raises(Disagreement, match="value"):
        exec(script, {})
    register()
    exec(script, {})


def test_a_declared_gap_is_reported_and_does_not_fail(register, capsys):
    register([Gap("maximum", "NaN is dropped", [NAN, ONE], dtypes=FLOATS)], maximum=np.fmax)
    assert check("--ops", "maximum") == 0
    assert "primitives/maximum: NaN is dropped" in capsys.readouterr().out


def test_a_gap_excuses_only_its_dtypes(register):
    register([Gap("maximum", "NaN is dropped", [NAN, ONE], dtypes={NAN.dtype})], maximum=np.fmax)
    assert check("--ops", "maximum", "--no-shrink") == 1


@pytest.mark.parametrize(
    ("gap", "message"),
    [
        (Gap("Maximum", "mended", [NAN, ONE], dtypes=FLOATS), "its example passes"),
        (Gap("Maximum", "one operand", [NAN], dtypes=FLOATS), "fails on the reference too"),
        (Gap("Maximun", "misspelt", [NAN, ONE]), "a gap in 'Maximun'"),
    ],
)
def test_a_gap_must_be_real(gap, message, register, capsys):
    register([gap])
    assert check("--ops", "Maximum", "--only", "ops") == 1
    assert message in "".join(capsys.readouterr())


def test_a_backend_that_cannot_load_fails(register, capsys):
    def refuse():
        raise BackendUnavailableError("no driver")

    tf.register_backend("mine", SimpleNamespace(tfcore_backend=hookimpl(refuse)))
    assert check() == 1
    assert "no driver" in capsys.readouterr().err
    assert main(["--backend", "absent"]) == 1
    assert "no backend named 'absent'" in capsys.readouterr().err


def test_a_run_that_checked_nothing_fails(register, capsys):
    register()
    assert check("--ops", "Neg", "--only", "devices") == 1
    assert "nothing was checked" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--ops", "Nge"], "'Nge' is not an op"),
        (["--ops", "Placeholder"], "has no domain"),
        (["--module", "ops.absent"], "No op with a domain"),
        (["--only", "oracle"], "need an oracle"),
        (["--jobs", "-1"], "whole number"),
        (["--json", "absent/report.json"], "existing directory"),
    ],
)
def test_bad_arguments_are_named(arguments, message, capsys):
    with pytest.raises(SystemExit):
        main(arguments)
    assert message in capsys.readouterr().err


def test_an_oracle_without_tensorflow_fails(register, tmp_path, capsys):
    register()
    assert check("--ops", "Neg", "--oracle", tmp_path / "python") == 1
    assert "cannot run TensorFlow" in capsys.readouterr().err


def test_the_support_page_tells_the_levels_apart(register, tmp_path):
    register([Gap("Neg", "a reason", [ONE], dtypes={np.dtype(np.int8)})], sin=None)
    assert check("--support", tmp_path / "page.md", "--ops", "Neg,Sin,Softmax,ScatterAdd") == 0
    lines = (tmp_path / "page.md").read_text().splitlines()
    assert {"| Neg | native; gap: int8 |", "| Softmax | lowered |"} < set(lines)
    assert {"| Sin | host fallback |", "| mine | Neg | a reason |"} < set(lines)


DYING_BACKEND = """
import os
from tfcore.plugin import *

class Dying(HostDevice):
    kernels = Kernels(HOST_KERNELS)
    kernels.add("abs", lambda x: os._exit(9))

@hookimpl
def tfcore_backend():
    return Backend(1, lambda options: DeviceManager([Dying()]))
"""


def test_a_backend_that_kills_its_process_fails_one_check(tmp_path):
    (tmp_path / "dying.py").write_text(DYING_BACKEND)
    metadata = tmp_path / "dying-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: dying\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[tfcore.backends]\ndying = dying\n")
    arguments = "-m tfcore_conformance --backend dying --ops abs,negate --jobs 1"
    done = subprocess.run(
        [sys.executable, *arguments.split()],
        env={**os.environ, "PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert "the process died" in done.stdout
    assert done.stdout.endswith("FAILED: primitives/abs\n")

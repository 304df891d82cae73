"""The whole check of the GPU backends, on a machine with a card.

It runs from a plain checkout, with no installation or network. It keeps going after a failure, and
prints a table last.
"""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
STAGES = ["conformance", "recorded", "devices", "benchmark"]
_LINES_SHOWN = 25


def describe_checkout(folder):
    """Write the metadata that an installation would, so that the backends are discovered."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    metadata = folder / f"tfcore-{project['version']}.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text(f"Name: tfcore\nVersion: {project['version']}\n")
    lines = []
    for group, entries in project["entry-points"].items():
        lines += [f"[{group}]", *(f"{name} = {module}" for name, module in entries.items())]
    (metadata / "entry_points.txt").write_text("\n".join(lines))


def commands(stages, backends, jobs):
    """Each part's title, its arguments to Python, and its environment."""
    pytest = ["-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider"]
    if "conformance" in stages:
        for backend in backends:
            options = ["--backend", backend, "--jobs", str(jobs), "--no-shrink"]
            yield f"conformance-{backend}", ["-m", "tfcore", "conformance", *options], {}
    if "recorded" in stages:
        files = ["tests/test_recorded_answers.py", "tests/test_fusion.py"]
        engines = " ".join(f"{x}-{mode}" for x in backends for mode in ("direct", "compiled"))
        environment = {"TFCORE_TEST_ENGINES": engines, "TFCORE_TEST_PROGRAMS": "100"}
        yield "recorded", [*pytest, "-n", str(jobs), *files], environment
    if "devices" in stages:
        environment = {"TFCORE_TEST_GPUS": " ".join(backends)}
        yield "devices", [*pytest, "tests/gpu/test_devices.py"], environment
    if "benchmark" in stages:
        yield "benchmark", ["benchmarks/gpu/compare.py", "--backends", *backends], {}


def run(arguments, environment, log, limit):
    with log.open("w") as output:
        process = subprocess.Popen(
            [sys.executable, *arguments],
            cwd=ROOT,
            env=environment,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    try:
        return "FAILED" if process.wait(limit) else "passed"
    except subprocess.TimeoutExpired:
        return "TIMED OUT"
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=STAGES, default=STAGES)
    parser.add_argument("--backends", nargs="+", default=["torch", "cupy"])
    parser.add_argument("--jobs", type=int, default=min(16, os.cpu_count() or 1))
    parser.add_argument("--logs", type=Path, help="a folder in which to keep each part's output")
    parser.add_argument("--limit", type=float, help="the most seconds that one part may take")
    options = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        describe_checkout(Path(scratch))
        logs = options.logs or Path(scratch)
        logs.mkdir(parents=True, exist_ok=True)
        path = [scratch, ROOT, ROOT / "backends", ROOT / "conformance", os.getenv("PYTHONPATH")]
        common = os.environ | {
            "PYTHONPATH": os.pathsep.join(map(str, filter(None, path))),
            "PYTHONUNBUFFERED": "1",
            "OMP_NUM_THREADS": "1",
        }
        # The torch backend would otherwise pass on the CPU.
        probe = "import sys, tfcore as tf; sys.exit(not tf.test.is_gpu_available())"
        parts = [(f"card-{x}", ["-c", probe], {"TFCORE_BACKEND": x}) for x in options.backends]
        for title, arguments, environment in [
            *parts,
            *commands(options.only, options.backends, options.jobs),
        ]:
            started, log = time.monotonic(), logs / f"{title}.log"
            verdict = run(arguments, common | environment, log, options.limit)
            lines = log.read_text(errors="replace").splitlines()
            if verdict != "passed" or title == "benchmark":
                print(f"== {title}", *lines[-_LINES_SHOWN:], sep="\n", flush=True)
            summary = "" if title == "benchmark" else "".join(lines[-1:])[:70]
            rows.append((title, verdict, time.monotonic() - started, summary))
    print()
    for title, verdict, seconds, summary in rows:
        print(f"{title:<20}{verdict:<10}{seconds:4.0f} s  {summary}")
    return 0 if all(verdict == "passed" for _, verdict, _, _ in rows) else 1


if __name__ == "__main__":
    sys.exit(main())

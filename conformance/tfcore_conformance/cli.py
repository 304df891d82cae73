"""`tfcore conformance`."""

import argparse
import os
import sys
import time
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from importlib.metadata import entry_points
from pathlib import Path

from tfcore.plugin import BackendUnavailableError
from tfcore_conformance import catalog, reports
from tfcore_conformance.checks.base import Check
from tfcore_conformance.oracle import Oracle, OracleUnavailableError
from tfcore_conformance.reports import Report
from tfcore_conformance.running import THOROUGH, Profile, Result, checked_backend, run_check
from tfcore_conformance.subject import Subject
from tfcore_conformance.support import support_page
from tfcore_conformance.workers import run_in_processes

_PROGRESS_SECONDS = 10


def _words(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"needs a whole number of 0 or more, got {text!r}")
    return int(text)


def _output_file(text: str) -> Path:
    path = Path(text)
    if path.is_dir() or not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"needs a file in an existing directory, got {text!r}")
    return path


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tfcore conformance",
        description="Check that a backend agrees with the reference on dtypes, shapes and results.",
    )
    add = parser.add_argument
    add("--backend", metavar="NAME", help="the backend to check (default: the one a Session picks)")
    add("--oracle", metavar="PYTHON", help="also compare with the TensorFlow that this Python has")
    for flag, metavar, meaning in [
        ("--ops", "NAME,...", "only these ops or primitives, such as MatMul,exp"),
        ("--module", "MODULE,...", "only the ops defined here, such as ops.arithmetic"),
        ("--only", "KIND,...", f"only these kinds of check: {', '.join(catalog.KINDS)}"),
    ]:
        add(flag, metavar=metavar, type=_words, action="extend", default=[], help=meaning)
    add("--thorough", action="store_true", help="a long run, with some 16 times the examples")
    add("--rounds", type=_count, metavar="N", help="how many times to sweep every kind of example")
    add("--seed", type=_count, metavar="N", default=0, help="draw other examples (default: 0)")
    add("--no-shrink", action="store_true", help="report failures as they were found")
    add(
        "--jobs",
        type=_count,
        metavar="N",
        default=os.cpu_count() or 1,
        help="worker processes (default: one per core); 0 runs in this process",
    )
    add("--json", type=_output_file, metavar="FILE", help="write the results as JSON")
    add("--junit", type=_output_file, metavar="FILE", help="write the results as JUnit XML")
    add(
        "--support",
        type=_output_file,
        metavar="FILE",
        help="check nothing, and write a page on how each op is run by --backend NAME,...",
    )
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """0 if the backend conforms, 1 if it does not or cannot be loaded."""
    parser = _parser()
    options = parser.parse_args(argv)
    try:
        checks = catalog.select(options.only, options.ops, options.module, bool(options.oracle))
    except ValueError as error:
        parser.error(str(error))
    profile = THOROUGH if options.thorough else Profile()
    rounds = profile.rounds if options.rounds is None else options.rounds
    profile = replace(profile, rounds=rounds, seed=options.seed, shrinks=not options.no_shrink)
    try:
        if options.support:
            backends = list(map(checked_backend, _words(options.backend or "") or [""]))
            only = {check.name for check in checks} if options.ops or options.module else None
            options.support.write_text(support_page(backends, only), "utf-8")
            return 0
        report = _run(checks, options, profile)
    except (BackendUnavailableError, OracleUnavailableError) as error:
        print(f"FAILED: {error}", file=sys.stderr)
        return 1
    print(f"\n{reports.summary(report)}")
    if options.json:
        options.json.write_text(reports.as_json(report), "utf-8")
    if options.junit:
        options.junit.write_text(reports.as_junit(report), "utf-8")
    return 0 if report.conforms else 1


def _run(checks: list[Check], options: argparse.Namespace, profile: Profile) -> Report:
    started = time.perf_counter()
    backend = checked_backend(options.backend)
    report = Report(backend, profile)
    with Subject(backend).device() as device:
        report.device = device.description or device.type
    print(f"Checking {backend} on {report.device}: {len(checks)} checks", flush=True)
    with closing(Oracle(options.oracle)) as oracle:
        if options.oracle:
            report.oracle_version = oracle.version
            print(f"The oracle is TensorFlow {oracle.version}", flush=True)
        # Another process would not know a backend that was only registered in this one.
        if options.jobs and backend in entry_points(group="tfcore.backends").names:
            oracle.close()
            titles = [check.title for check in checks]
            results = run_in_processes(titles, backend, options.oracle, profile, options.jobs)
        else:
            subject = Subject(backend, oracle if options.oracle else None)
            results = (run_check(check, subject, profile) for check in checks)
        finished = {result.title: result for result in _with_progress(results, len(checks))}
    report.results = [finished[check.title] for check in checks]
    report.seconds = time.perf_counter() - started
    return report


def _with_progress(results: Iterable[Result], total: int) -> Iterable[Result]:
    last_shown = time.monotonic()
    for done, result in enumerate(results, start=1):
        if result.failures:
            print(reports.describe_failures(result), flush=True)
        if time.monotonic() - last_shown >= _PROGRESS_SECONDS:
            last_shown = time.monotonic()
            print(f"[{done}/{total}] {result.title}", flush=True)
        yield result

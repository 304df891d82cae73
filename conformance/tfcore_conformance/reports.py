"""A run's results as text, JSON and JUnit XML."""

import json
import re
import textwrap
from collections import Counter, defaultdict
from dataclasses import asdict, dataclass, field
from xml.etree import ElementTree

from tfcore_conformance.running import Profile, Result

_STATUSES = ("passed", "failed", "gap", "skipped")


@dataclass
class Report:
    backend: str
    profile: Profile
    device: str = ""
    oracle_version: str | None = None
    results: list[Result] = field(default_factory=list)
    seconds: float = 0.0

    @property
    def examples(self) -> int:
        return sum(result.passed for result in self.results)

    @property
    def failed(self) -> list[Result]:
        return [result for result in self.results if result.failures]

    @property
    def conforms(self) -> bool:
        return self.examples > 0 and not self.failed


def describe_failures(result: Result) -> str:
    return "\n".join(
        f"FAILED {result.title} [{failure.example}]\n"
        + textwrap.indent(f"{failure.message.rstrip()}\n\n{failure.script}", "    ")
        for failure in result.failures
    )


def summary(report: Report) -> str:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    skipped: Counter[str] = Counter()
    for result in report.results:
        row = counts[result.title.partition("/")[0]]
        row.update({result.status: 1, "examples": result.passed})
        skipped.update(result.skipped)
    columns = (*_STATUSES, "examples")
    lines = ["checks".ljust(18) + "".join(f"{column:>10}" for column in columns)]
    for kind, row in counts.items():
        lines.append(kind.ljust(18) + "".join(f"{row[column]:>10}" for column in columns))
    if skipped:
        lines += ["", "Examples that were not judged:"]
        lines += [f"{count:>8}  {reason}" for reason, count in skipped.most_common()]
    if gaps := [f"  {x.title}: {reason}" for x in report.results for reason in x.gaps]:
        lines += ["", "Declared gaps:", *gaps]
    if report.failed:
        verdict = "FAILED: " + " ".join(result.title for result in report.failed)
    else:
        verdict = "conforms" if report.conforms else "FAILED: nothing was checked"
    return "\n".join([*lines, "", f"{report.backend} ({report.seconds:.0f} s): {verdict}"])


def as_json(report: Report) -> str:
    results = [{**asdict(result), "status": result.status} for result in report.results]
    return json.dumps({**asdict(report), "conforms": report.conforms, "results": results}, indent=1)


def _xml_text(text: str) -> str:
    """XML cannot hold control characters, even escaped."""
    return re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", "?", text)


def as_junit(report: Report) -> str:
    results = report.results
    suite = ElementTree.Element(
        "testsuite",
        name=f"tfcore conformance: {report.backend}",
        tests=str(len(results)),
        failures=str(len(report.failed)),
        skipped=str(sum(result.status in ("gap", "skipped") for result in results)),
        time=f"{report.seconds:.3f}",
    )
    for result in results:
        kind, _, name = result.title.partition("/")
        test = ElementTree.SubElement(
            suite, "testcase", classname=kind, name=name, time=f"{result.seconds:.3f}"
        )
        if result.failures:
            failure = ElementTree.SubElement(test, "failure")
            failure.set("message", _xml_text(result.failures[0].message))
            failure.text = _xml_text(describe_failures(result))
        elif result.status != "passed":
            reasons = "; ".join(result.gaps or result.skipped)
            ElementTree.SubElement(test, "skipped", message=_xml_text(reasons))
    return ElementTree.tostring(suite, "unicode", xml_declaration=True)

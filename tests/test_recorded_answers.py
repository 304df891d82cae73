"""tfcore gives the answers that were recorded from TensorFlow 1.15.5."""

import json
from pathlib import Path

import numpy as np
import pytest

import recorded
import tfcore as tf

SAMPLES = Path(__file__).parent / "data" / "sample_programs.jsonl"
TOPICS = """graph io session variables dtypes math array nn gradients optimizers random
    sparse control_flow rnn layers"""


def sample_programs():
    samples = map(json.loads, SAMPLES.read_text(encoding="utf-8").splitlines())
    return [
        pytest.param(sample, id=f"{sample['topic']}.{sample['name']}")
        for sample in samples
        if sample["topic"] in TOPICS.split()
    ]


def cases():
    return [
        pytest.param(path, name, case, id=f"{path.stem}.{name}")
        for path in sorted(recorded.CASES.glob("*.py"))
        for name, case in recorded.load_cases(path).items()
    ]


@pytest.mark.parametrize("sample", sample_programs())
def test_sample_program(sample, engine):
    def program(tf):
        scope = {"tf": tf, "np": np}
        exec(compile(sample["code"], sample["name"], "exec"), scope)
        return scope["result"]

    recorded.check(program, tf, sample["expect"])


@pytest.mark.parametrize(("path", "name", "case"), cases())
def test_case(path, name, case, engine):
    answers = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
    recorded.check(case, tf, answers[name])

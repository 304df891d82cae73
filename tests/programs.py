"""Running Python and the tfcore command in a process of their own."""

import os
import subprocess
import sys
import textwrap


def python(*arguments, cwd=None, **variables):
    environment = {name: v for name, v in os.environ.items() if not name.startswith("TFCORE_")}
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env=environment | {name: str(value) for name, value in variables.items()},
        capture_output=True,
        text=True,
        timeout=300,
    )


def tfcore(*arguments, **options):
    return python("-m", "tfcore", *arguments, **options)


def output_of(process):
    assert process.returncode == 0, process.stderr
    return process.stdout


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text), encoding="utf-8")
    return path

"""Run each workload on tfcore and on TensorFlow in turn, check that they agree, and print a table.

python benchmarks/compare.py --tf1 PYTHON --tf2 PYTHON [WORKLOAD ...]
"""

import argparse
import json
import math
import subprocess
import sys
import time
from pathlib import Path

from workloads import WORKLOADS

TOLERANCE = 1e-4
# Long enough for one framework's threads to stop spinning before the next starts.
PAUSE_SECONDS = 0.3


class Framework:
    def __init__(self, python, kind):
        command = [python, str(Path(__file__).with_name("measure.py")), kind]
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        version = self.read()
        self.name = {"tfcore": "tfcore", "xla": f"TF {version} XLA"}.get(kind, f"TF {version}")

    def read(self):
        line = self.process.stdout.readline()
        if not line:
            sys.exit(f"{' '.join(self.process.args)} stopped early.")
        return json.loads(line)

    def measure(self, workload):
        time.sleep(PAUSE_SECONDS)
        print(workload, file=self.process.stdin, flush=True)
        return self.read()


def duration(seconds):
    return f"{seconds * 1e6:.1f} µs" if seconds < 1e-3 else f"{seconds * 1e3:.2f} ms"


def compare(workload, frameworks, rounds):
    """A row of the table, and whether the results agreed."""
    runs = [[framework.measure(workload) for framework in frameworks] for _ in range(rounds)]
    ours, *peers = (min(column, key=lambda run: run.get("step", 0)) for column in zip(*runs))
    if "missing" in ours:
        sys.exit(f"tfcore cannot run {workload}: {ours['missing']}")
    cells = [workload, duration(ours["step"])]
    counted, agreed = [], True
    for framework, peer in zip(frameworks[1:], peers):
        if "missing" in peer:
            cells.append("cannot run")
            continue
        # XLA draws other random numbers, so it is timed but is no judge.
        differs = not math.isclose(ours["result"], peer["result"], rel_tol=TOLERANCE)
        agreed &= not differs or "XLA" in framework.name
        cells.append(duration(peer["step"]) + " (other results)" * differs)
        counted.append(peer)
    for key in ("step", "warm_up"):
        cells.append(f"{min(peer[key] for peer in counted) / ours[key]:.2f}x" if counted else "")
    return cells, agreed


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tf1", metavar="PYTHON", help="a Python that has TensorFlow 1.15")
    parser.add_argument("--tf2", metavar="PYTHON", help="a Python that has TensorFlow 2")
    parser.add_argument("--rounds", type=int, default=2, help="the best round counts")
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=", ".join(WORKLOADS))
    options = parser.parse_args()
    if unknown := set(options.workloads) - set(WORKLOADS):
        parser.error(f"no such workload: {', '.join(sorted(unknown))}")
    wanted = [
        (sys.executable, "tfcore"),
        (options.tf1, "v1"),
        (options.tf2, "v1"),
        (options.tf2, "xla"),
    ]
    frameworks = [Framework(python, kind) for python, kind in wanted if python]

    header = ["Workload", *(x.name for x in frameworks), "Step speed-up", "First 45 steps"]
    print(f"| {' | '.join(header)} |\n|{' --- |' * len(header)}")
    all_agreed = True
    for workload in options.workloads or WORKLOADS:
        cells, agreed = compare(workload, frameworks, options.rounds)
        print(f"| {' | '.join(cells)} |", flush=True)
        all_agreed &= agreed
    return 0 if all_agreed else "The results disagree."


if __name__ == "__main__":
    sys.exit(main())

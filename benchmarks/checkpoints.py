"""Time saving and restoring a checkpoint, and measure the memory that each adds (Linux).

    python benchmarks/checkpoints.py tfcore
    /path/to/tf1/python benchmarks/checkpoints.py tensorflow

TensorFlow does not sync its files to disk and tfcore does, so each is also timed the other way.
Restores read from the page cache. This must run on Python 3.7.
"""

import argparse
import glob
import importlib
import os
import re
import statistics
import tempfile
import time
from unittest import mock

import numpy as np


def memory(field):
    with open("/proc/self/status") as status:
        return int(re.search(field + r":\s+(\d+)", status.read()).group(1)) << 10


def measured(action):
    """Seconds, and the most bytes held above those held before."""
    with open("/proc/self/clear_refs", "w") as peak:
        peak.write("5")
    before, start = memory("VmRSS"), time.perf_counter()
    action()
    seconds = time.perf_counter() - start
    return seconds, memory("VmHWM") - before


def sync(prefix):
    for path in glob.glob(glob.escape(prefix) + ".*"):
        with open(path, "rb") as file:
            os.fsync(file.fileno())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("framework", choices=["tfcore", "tensorflow"])
    parser.add_argument("--megabytes", type=int, default=1024)
    parser.add_argument("--variables", type=int, default=16)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--folder", help="on the disk to measure (default: the temporary folder)")
    options = parser.parse_args()
    tf = importlib.import_module(f"{options.framework}.compat.v1")
    tf.disable_v2_behavior()
    total = options.megabytes << 20
    variables = [
        tf.Variable(tf.random_uniform([total // 4 // options.variables]))
        for _ in range(options.variables)
    ]
    saver, session, results = tf.train.Saver(max_to_keep=None), tf.Session(), {}
    for variable in variables:
        session.run(variable.initializer)

    def record(label, action, kept=0):
        # A virtual machine is slow to hand out memory that has lain idle, whoever asks for it.
        np.ones(2 * total, np.uint8)
        seconds, extra = measured(action)
        results.setdefault(label, []).append((seconds, max(0, extra - kept)))

    for _ in range(options.repeats):
        with tempfile.TemporaryDirectory(dir=options.folder) as folder:
            quick, durable = os.path.join(folder, "quick"), os.path.join(folder, "durable")
            with mock.patch("os.fsync"):
                record("save, not synced", lambda at=quick: saver.save(session, at))
            sync(quick)
            record("save, synced", lambda at=durable: sync(saver.save(session, at)))
            record("restore over values", lambda at=durable: saver.restore(session, at))
            with tf.Session() as fresh:
                record("restore, new session", lambda at=durable: saver.restore(fresh, at), total)
    print(f"{options.framework}: {options.megabytes} MB in {options.variables} variables")
    for label, rows in results.items():
        seconds, extra = statistics.median(row[0] for row in rows), max(row[1] for row in rows)
        print(f"  {label:22}{seconds:6.2f} s  {extra / total:4.0%} more memory")


if __name__ == "__main__":
    main()

"""How tfcore's time and memory grow with the length of a sequence and the depth of a graph."""

import time
import tracemalloc
from itertools import pairwise

from workloads import comparison_model

import tfcore as tf

SEQUENCE_MODELS = ["lstm_language_model", "bilstm_crf"]
LENGTHS = [100, 1000]
DEPTH = 100_000


def sequence(name, length):
    """Seconds for a step, and the most bytes that a step allocates."""
    step, _, feed = comparison_model(name, tf, length=length)
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        fed, seconds = feed(0), []
        tracemalloc.start()
        for _ in range(3):
            session.run(step, fed)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        for _ in range(8):
            begin = time.perf_counter()
            session.run(step, fed)
            seconds.append(time.perf_counter() - begin)
    return min(seconds), peak


def deep_graph():
    marks = [time.perf_counter()]
    y = x = tf.placeholder(tf.float32, [])
    for _ in range(DEPTH):
        y = tf.negative(y)
    marks.append(time.perf_counter())
    gradients = tf.gradients(y, x)
    marks.append(time.perf_counter())
    assert tf.Session().run([y, *gradients], {x: 2.0}) == [2.0, 1.0]
    marks.append(time.perf_counter())
    return [after - before for before, after in pairwise(marks)]


def main():
    print("| Model | Length | Step | Peak memory |\n| --- | --- | --- | --- |")
    for name in SEQUENCE_MODELS:
        for length in LENGTHS:
            with tf.Graph().as_default():
                seconds, peak = sequence(name, length)
            print(
                f"| {name} | {length} | {seconds * 1e3:.0f} ms | {peak / 1e6:.0f} MB |", flush=True
            )
    print(
        "\n{:,} ops deep: build {:.1f} s, differentiate {:.1f} s, run {:.1f} s".format(
            DEPTH, *deep_graph()
        )
    )


if __name__ == "__main__":
    main()

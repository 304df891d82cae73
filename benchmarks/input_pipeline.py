"""Examples per second of TFRecord parse-shuffle-batch pipelines, on tfcore and on TensorFlow.

python benchmarks/input_pipeline.py --tf1 PYTHON --tf2 PYTHON

Each figure is the median of whole passes over one file, after a pass to warm up. The file is in
the system's cache. Every framework must give the same sum of all that it read.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time

import numpy as np

BATCH, SHUFFLED, PIXELS, FLOATS = 128, 10000, 784, 16


def write_examples(tf, path, count):
    random = np.random.RandomState(0)
    with tf.io.TFRecordWriter(path) as writer:
        for _ in range(count):
            example = tf.train.Example()
            feature = example.features.feature
            feature["image"].bytes_list.value.append(random.bytes(PIXELS))
            feature["label"].int64_list.value.append(random.randint(1000))
            feature["extra"].float_list.value.extend(random.rand(FLOATS))
            writer.write(example.SerializeToString())


def pipelines(tf, path):
    features = {
        "image": tf.FixedLenFeature([], tf.string),
        "label": tf.FixedLenFeature([], tf.int64),
        "extra": tf.FixedLenFeature([FLOATS], tf.float32),
    }

    def prepare(found):
        image = tf.cast(tf.decode_raw(found["image"], tf.uint8), tf.float32) / 255
        return image, found["label"], found["extra"]

    def one(record):
        return prepare(tf.parse_single_example(record, features))

    def many(records):
        return prepare(tf.parse_example(records, features))

    records, threads = tf.data.TFRecordDataset(path), tf.data.experimental.AUTOTUNE
    shuffled = records.shuffle(SHUFFLED, seed=1)
    return {
        "parse, shuffle, batch": records.map(one).shuffle(SHUFFLED, seed=1).batch(BATCH),
        "shuffle, parse in threads, batch, prefetch": (
            shuffled.map(one, threads).batch(BATCH).prefetch(2)
        ),
        "shuffle, batch, parse": shuffled.batch(BATCH).map(many),
        "shuffle, batch, parse in threads, prefetch": (
            shuffled.batch(BATCH).map(many, threads).prefetch(2)
        ),
    }


def measure(tf, dataset, passes):
    iterator = tf.data.make_initializable_iterator(dataset)
    batch = iterator.get_next()

    def batches(session):
        session.run(iterator.initializer)
        try:
            while True:
                yield session.run(batch)
        except tf.errors.OutOfRangeError:
            return

    with tf.Session() as session:
        total = sum(part.sum(dtype=np.float64) for parts in batches(session) for part in parts)
        rates = []
        for _ in range(passes):
            start = time.perf_counter()
            count = sum(len(labels) for _, labels, _ in batches(session))
            rates.append(count / (time.perf_counter() - start))
    return statistics.median(rates), float(total)


def measure_all(kind, path, passes):
    if kind == "tfcore":
        import tfcore as tf
    else:
        import tensorflow.compat.v1 as tf

        tf.disable_v2_behavior()
        tf.logging.set_verbosity("ERROR")
    results = {name: measure(tf, data, passes) for name, data in pipelines(tf, path).items()}
    print(json.dumps([kind if kind == "tfcore" else f"TF {tf.__version__}", results]))


def compare(pythons, count, passes):
    import tfcore as tf

    environment = {**os.environ, "TF_CPP_MIN_LOG_LEVEL": "3", "PYTHONWARNINGS": "ignore"}
    frameworks = [(sys.executable, "tfcore")] + [(python, "tensorflow") for python in pythons]
    columns = {}
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "examples.tfrecord")
        write_examples(tf, path, count)
        for python, kind in frameworks:
            command = [python, __file__, "--passes", str(passes), "--measure", kind, path]
            output = subprocess.check_output(command, env=environment)
            columns.update([json.loads(output.splitlines()[-1])])
    print("| Examples per second | " + " | ".join(columns) + " | Against the fastest TF |")
    print("| --- " * (len(columns) + 2) + "|")
    for name in columns["tfcore"]:
        rates, totals = zip(*(results[name] for results in columns.values()))
        if not all(math.isclose(total, totals[0], rel_tol=1e-6) for total in totals):
            sys.exit(f"The frameworks disagree on '{name}': {totals}")
        ratio = f"{rates[0] / max(rates[1:]):.2f}x" if pythons else ""
        print(f"| {name} | " + " | ".join(f"{rate:,.0f}" for rate in rates) + f" | {ratio} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tf1", help="a Python that has TensorFlow 1.15")
    parser.add_argument("--tf2", help="a Python that has TensorFlow 2")
    parser.add_argument("--examples", type=int, default=100000)
    parser.add_argument("--passes", type=int, default=3)
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        measure_all(*options.measure, options.passes)
    else:
        compare([x for x in (options.tf1, options.tf2) if x], options.examples, options.passes)

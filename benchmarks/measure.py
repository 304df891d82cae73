"""Time workloads on one framework, as `compare.py` asks: a name in, a line of JSON out."""

import json
import os
import statistics
import sys
import time

from workloads import WORKLOADS, record

WARM_UP_STEPS = 45
SAMPLES = 9
SAMPLE_SECONDS = 0.05


def load(framework):
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    if framework == "tfcore":
        import tfcore

        return tfcore
    if framework == "xla":
        os.environ["TF_XLA_FLAGS"] = "--tf_xla_auto_jit=2 --tf_xla_cpu_global_jit"
    import tensorflow

    # Only TensorFlow 1's own module has contrib.
    tf = tensorflow if tensorflow.__version__.startswith("1.") else tensorflow.compat.v1
    tf.logging.set_verbosity("ERROR")
    if framework == "xla":
        tf.disable_eager_execution()
    else:
        tf.disable_v2_behavior()
    return tf


def measure(tf, name):
    started = time.perf_counter()
    tf.reset_default_graph()
    fetches, check, feed = WORKLOADS[name](tf)
    with tf.Session() as session:
        record.initialize(tf, session)
        taken = 0

        def seconds_per_step(count):
            nonlocal taken
            feeds = [feed(taken + step) for step in range(count)]
            taken += count
            begin = time.perf_counter()
            for feed_dict in feeds:
                session.run(fetches, feed_dict)
            return (time.perf_counter() - begin) / count

        seconds_per_step(WARM_UP_STEPS)
        warm_up = time.perf_counter() - started
        # By now tfcore has compiled the step. It is checked from the starting weights, because
        # some models amplify one bit of rounding to 0.1% of the loss within five steps.
        record.initialize(tf, session)
        session.run(fetches, feed(0))
        result = float(session.run(check, feed(0)))
        count = max(1, int(SAMPLE_SECONDS / seconds_per_step(3)))
        step = statistics.median(seconds_per_step(count) for _ in range(SAMPLES))
    return {"step": step, "warm_up": warm_up, "result": result}


def main():
    tf = load(sys.argv[1])
    print(json.dumps(tf.__version__), flush=True)
    for line in sys.stdin:
        try:
            answer = measure(tf, line.strip())
        except (AttributeError, ImportError) as error:
            answer = {"missing": str(error)}
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()

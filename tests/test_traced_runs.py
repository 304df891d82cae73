"""RunMetadata and timelines."""

import json
import time

import numpy as np
from tfcore.python.client import timeline

import tfcore as tf

FULL = tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE)


def node_stats(metadata):
    return [stats for device in metadata.step_stats.dev_stats for stats in device.node_stats]


def test_each_op_has_its_time(engine):
    x = tf.placeholder(tf.float32, [4, 4], name="x")
    y = tf.tanh(tf.matmul(x, x, name="product"), name="squashed")
    summary = tf.summary.histogram("shown", y)
    metadata, before = tf.RunMetadata(), time.time()
    got, _ = tf.Session().run([y, summary], {x: np.eye(4)}, FULL, metadata)
    np.testing.assert_allclose(got, np.tanh(np.eye(4)), rtol=1e-6)
    stats = node_stats(metadata)
    assert [s.timeline_label for s in stats] == [
        "product = MatMul(x, x)",
        "squashed = Tanh(product)",
        "shown = HistogramSummary(shown/tag, squashed)",
    ]
    assert all(s.all_end_rel_nanos > 0 for s in stats)
    assert before - 1 < stats[0].all_start_micros / 1e6 < time.time() + 1
    assert stats[0].memory[0].total_bytes == 64
    assert [d.device for d in metadata.step_stats.dev_stats] == [
        "/job:localhost/replica:0/task:0/device:CPU:0"
    ]


def test_tracing_some_steps_changes_no_result(engine):
    total = tf.Variable(tf.zeros(3))
    step = total.assign_add(tf.random_uniform([3], seed=1))
    results = []
    for options in (None, FULL):
        session, metadata = tf.Session(), tf.RunMetadata()
        session.run(total.initializer, options=options, run_metadata=metadata)
        for turn in range(4):
            session.run(step, options=options if turn % 2 else None, run_metadata=metadata)
            assert bool(node_stats(metadata)) == bool(options and turn % 2)
        results.append(session.run(total))
    np.testing.assert_array_equal(*results)


def test_every_turn_of_a_loop_is_listed(engine):
    x, metadata = tf.placeholder(tf.float32, []), tf.RunMetadata()
    grown = tf.while_loop(lambda a: a < 5, lambda a: tf.multiply(a, 2.0, name="twice"), [x])
    assert tf.Session().run(grown, {x: 1}, FULL, metadata) == 8
    assert [s.node_name for s in node_stats(metadata)].count("while/twice") == 3


def test_the_chrome_trace():
    stats = tf.RunMetadata().step_stats
    nodes = stats.dev_stats.add(device="cpu").node_stats
    for label, start in [("a = Const()", 10), ("b = Const()", 12), ("c = Add(a, b:1)", 20)]:
        nodes.add(
            node_name=label[0],
            timeline_label=label,
            all_start_micros=start,
            all_end_rel_micros=5,
            memory=[{"allocator_name": "CPU", "total_bytes": 8}],
        )
    trace = timeline.Timeline(stats).generate_chrome_trace_format(show_memory=True)
    events = json.loads(trace)["traceEvents"]
    assert "".join(event["ph"] for event in events) == "MXXXstCCC"
    assert [(e["name"], e["tid"], e["ts"], e["dur"]) for e in events[1:4]] == [
        ("Const", 0, 10, 5),
        ("Const", 1, 12, 5),
        ("Add", 0, 20, 5),
    ]
    assert events[3]["args"] == {"name": "c", "op": "Add", "input0": "a", "input1": "b:1"}

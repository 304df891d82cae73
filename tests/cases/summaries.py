"""Summary ops."""

import struct
import zlib

import numpy as np


def _run(tf, make, value):
    fed = tf.placeholder(value.dtype)
    return list(tf.Summary.FromString(tf.Session().run(make(fed), {fed: value})).value)


def _error(tf, make, value):
    try:
        _run(tf, make, value)
    except Exception as error:
        return type(error).__name__
    return None


def _pixels(image):
    """The bytes of a PNG that is one pixel high, whose filters can look only to the left."""
    png, step = image.encoded_image_string, image.colorspace
    start = png.index(b"IDAT")
    (size,) = struct.unpack(">I", png[start - 4 : start])
    kind, *row = zlib.decompress(png[start + 4 : start + 4 + size])
    for at in range(step, len(row)):
        row[at] = (
            row[at] + [0, row[at - step], 0, row[at - step] // 2, row[at - step]][kind]
        ) % 256
    return row


def names_and_tags(tf):
    made = [tf.summary.scalar("w:0 (mean)", 1), tf.summary.scalar("/a", 1.0, family="f")]
    with tf.name_scope("scope"):
        made += [tf.summary.scalar("a", 2, family="f"), tf.summary.histogram("a", [1.0])]
        made += [tf.summary.scalar("a", 3), tf.summary.scalar("b", 4, collections=["other"])]
    merged = [
        tf.summary.merge_all(),
        tf.summary.merge_all("other", name="x y"),
        tf.summary.merge_all(scope="scope/a"),
        tf.summary.merge([made[:2], made[2]], collections=["merged"]),
    ]
    tags = [[v.tag for v in tf.Summary.FromString(s).value] for s in tf.Session().run(merged)]
    described = [[x.name, x.op.type, x.shape.as_list(), x.dtype.name] for x in made + merged]
    return [described, tags, tf.summary.merge_all("none"), len(tf.get_collection("merged"))]


def scalars(tf):
    values = [np.int64(2**40 + 1), np.float16(0.1), np.float64(1e300), np.float32("nan")]
    return [_run(tf, lambda x: tf.summary.scalar("s", x), v)[0].simple_value for v in values]


def histograms(tf):
    results = []
    for values in [
        np.random.RandomState(0).randn(6, 5).astype(np.float32),
        np.array([0, -0.0, 1e-12, -1e-12, 1e-13, 1e30, -1e30]),
        np.array([2**40, 3, 3], np.int64),
        np.float16(0.5),
        np.zeros([0, 2], np.float32),
    ]:
        h = _run(tf, lambda x: tf.summary.histogram("h", x), values)[0].histo
        limits = [repr(limit) for limit in h.bucket_limit]
        results.append([h.min, h.max, h.num, h.sum, h.sum_squares, limits, list(h.bucket)])
    return results


def images(tf):
    random = np.random.RandomState(0)
    spoiled = random.rand(1, 1, 3, 3).astype(np.float32)
    spoiled[0, 0, 1] = 9, np.nan, -5
    results = []
    for batch, most in [
        (random.rand(4, 1, 9, 1).astype(np.float32), 3),
        (random.randn(2, 1, 5, 3), 1),
        (random.randn(1, 1, 5, 4).astype(np.float16), 2),
        (random.randint(0, 99, (1, 1, 4, 3)).astype(np.uint8), 3),
        (spoiled, 3),
        (np.full((1, 1, 2, 1), np.inf, np.float32), 3),
        (np.full((1, 1, 2, 1), -1e-7, np.float32), 3),
        (np.full((1, 1, 2, 1), 2, np.float32), 3),
    ]:
        for value in _run(tf, lambda x, most=most: tf.summary.image("i", x, most), batch):
            image = value.image
            results.append([value.tag, image.height, image.width, image.colorspace, _pixels(image)])
    return results


def sounds(tf):
    mono = np.float32([[0, 0.5, -1, 2, 2.5 / 32768, -2.5 / 32768]] * 2)
    stereo = np.linspace(-1, 1, 12, dtype=np.float32).reshape(2, 3, 2)
    values = _run(tf, lambda x: tf.summary.audio("a", x, 8000), mono)
    values += _run(tf, lambda x: tf.summary.audio("b", x, 8000.6, max_outputs=1), stereo)
    return [value.SerializeToString().hex() for value in values]


def text_and_tensors(tf):
    made = [
        tf.summary.text("t", tf.constant("**é**")),
        tf.summary.text("table", tf.constant([["a", "b"], ["c", ""]])),
        tf.summary.tensor_summary("x", tf.constant([1, 2]), "about", display_name="shown"),
    ]
    return [tf.Summary.FromString(s).SerializeToString().hex() for s in tf.Session().run(made)]


def errors(tf):
    summary, ones = tf.summary, np.ones([1, 2], np.float32)
    return [
        _error(tf, lambda x: summary.scalar("s", x), ones),
        _error(tf, lambda x: summary.scalar("s", x), np.array(True)),
        _error(tf, lambda x: summary.histogram("h", x), ones * np.nan),
        _error(tf, lambda x: summary.histogram("h", x), ones * -np.inf),
        _error(tf, lambda x: summary.image("i", x), ones),
        _error(tf, lambda x: summary.image("i", x), ones[None, None]),
        _error(tf, lambda x: summary.image("i", x), np.ones([1, 0, 1, 1])),
        _error(tf, lambda x: summary.image("i", x, 0), ones),
        _error(tf, lambda x: summary.audio("a", x, 0), ones),
        _error(tf, lambda x: summary.audio("a", x, 1), ones[0]),
        _error(tf, lambda x: summary.text("t", x), ones),
        _error(tf, lambda x: summary.merge([summary.histogram("h", x)] * 2), ones),
        _error(tf, lambda x: summary.merge([b"not a summary"]), ones),
        _error(tf, lambda x: summary.merge([]), ones),
    ]


def summaries_beside_a_training_step(tf):
    weights = tf.Variable([1.0, 2.0])
    loss = tf.reduce_sum(weights**2)
    step = tf.train.GradientDescentOptimizer(0.25).minimize(loss)
    merged = tf.summary.merge([tf.summary.scalar("loss", loss)])
    session = tf.Session()
    session.run(weights.initializer)
    with tf.control_dependencies([merged]):
        after = tf.group(step)
    found = []
    for _ in range(2):
        found.append(tf.Summary.FromString(session.run(merged)).value[0].simple_value)
        session.run(after)
    return found

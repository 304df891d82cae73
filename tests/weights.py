"""Describing a graph's variables, and running it from fixed weights. It runs on Python 3.7."""

from models import record


def variables(tf):
    trainable = set(tf.trainable_variables())
    return [
        f"{v.op.name} {v.shape} {v.dtype.base_dtype.name} {v in trainable}"
        for v in tf.global_variables()
    ]


def weighted_session(tf):
    """A function that runs its fetches in one session, with the placeholders of `feeding` fed."""
    session = tf.Session()
    record.initialize(tf, session)
    feeds = dict(tf.get_collection("feeds"))
    return lambda fetches, more=None: session.run(fetches, {**feeds, **(more or {})})


def digest(tf, y):
    """A few numbers that depend on the value and the place of every element."""
    flat = tf.reshape(tf.cast(y, tf.float32), [-1])
    places = tf.cast(tf.range(tf.size(flat)), tf.float32)
    return tf.stack([tf.reduce_mean(flat * tf.cos(places * step)) for step in (0.0, 1.0, 2.5)])


def described(tf, *outputs):
    """The variables, the outputs' static shapes, and digests of them and of their gradients."""
    digests = [digest(tf, y) for y in outputs]
    gradients = tf.gradients(digests, tf.trainable_variables()) if tf.trainable_variables() else []
    digests += [digest(tf, g) for g in gradients if g is not None]
    shapes = [f"{y.shape} {y.dtype.name}" for y in outputs]
    return [variables(tf), shapes, weighted_session(tf)(digests)]

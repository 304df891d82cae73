"""TensorFlow 1.15.5's answers to cases in which the oracle once disagreed."""

import numpy as np

import tfcore as tf
from tfcore.ops.strings import StringSplitV2


def test_padding_never_ties_with_an_integer_maximum(engine):
    image = tf.placeholder(tf.uint8, [1, 3, 3, 1])
    _, places = tf.nn.max_pool_with_argmax(image, [1, 3, 3, 1], [1, 1, 1, 1], "SAME")
    with tf.Session() as session:
        found = session.run(places, {image: np.zeros((1, 3, 3, 1))})
    assert found.ravel().tolist() == [0, 0, 1, 0, 0, 1, 3, 3, 4]


def test_no_splits_leaves_each_string_whole():
    _, pieces, _ = StringSplitV2(maxsplit=0)(["", " ", " a b "], "")
    with tf.Session() as session:
        assert session.run(pieces).tolist() == [b"", b" ", b" a b "]


def test_a_size_of_zero_settles_an_unknown_one():
    empty = tf.placeholder(tf.float32, [None, 0])
    assert tf.matrix_diag_part(empty).shape.as_list() == [0]
    assert tf.tile(empty, tf.placeholder(tf.int32, [None])).shape.as_list() == [None, 0]
    assert tf.qr(tf.placeholder(tf.float32, [1, 0, None])).q.shape.as_list() == [1, 0, 0]

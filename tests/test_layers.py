"""What TensorFlow cannot record on a CPU, and what tfcore promises beyond it."""

import importlib

import numpy as np
import pytest
from tfcore.contrib import slim

import tfcore as tf
from feeding import uniform
from weights import weighted_session

# Each layer's rank, then its arguments.
WINDOWED = {
    "conv1d": (1, 2, 2),
    "conv2d": (2, 2, 2, (2, 1)),
    "conv3d": (3, 2, 2),
    "conv2d_transpose": (2, 2, 3, (2, 1)),
    "conv3d_transpose": (3, 2, 2, 2),
    "separable_conv1d": (1, 2, 2, 2),
    "separable_conv2d": (2, 2, 2, 2),
    "max_pooling1d": (1, 2, 2),
    "average_pooling2d": (2, 2, (2, 1)),
    "max_pooling3d": (3, 2, 1),
}


def assert_formats_agree(rank, layer):
    x = uniform(tf, 2, *[5, 4, 2][:rank], 3)
    first = [0, rank + 1, *range(1, rank + 1)]
    with tf.variable_scope("shared"):
        expected = tf.transpose(layer(x, False), first)
    with tf.variable_scope("shared", reuse=True):
        got = layer(tf.transpose(x, first), True)
    assert got.shape == expected.shape
    np.testing.assert_allclose(*weighted_session(tf)([got, expected]), atol=1e-5)


@pytest.mark.parametrize("name", WINDOWED)
def test_channels_first_agrees_with_channels_last(name, engine):
    rank, *args = WINDOWED[name]

    def layer(x, is_first):
        form = "channels_first" if is_first else "channels_last"
        return getattr(tf.layers, name)(x, *args, data_format=form)

    assert_formats_agree(rank, layer)


def test_slim_in_nchw_agrees_with_nhwc(engine):
    def layers(x, is_first):
        kinds = [
            slim.conv2d,
            slim.separable_conv2d,
            slim.batch_norm,
            slim.max_pool2d,
            slim.bias_add,
        ]
        with slim.arg_scope(kinds, data_format="NCHW" if is_first else "NHWC"):
            x = slim.conv2d(x, 2, 3, normalizer_fn=slim.batch_norm)
            return slim.bias_add(slim.max_pool2d(slim.separable_conv2d(x, None, 2, 2), 2))

    assert_formats_agree(2, layers)


def test_a_tensor_flag_builds_no_branch():
    x, training = tf.placeholder(tf.float32, [None, 2, 2, 3]), tf.placeholder(tf.bool)
    slim.dropout(slim.batch_norm(x, is_training=training), is_training=training)
    assert "If" not in {op.type for op in tf.get_default_graph().get_operations()}


def test_inference_keeps_examples_apart(engine):
    x, training = tf.placeholder(tf.float32, [None, 1]), tf.placeholder(tf.bool)
    y = tf.layers.batch_normalization(x, epsilon=0, center=False, scale=False, training=training)
    y = tf.layers.dropout(y, training=training)
    run, feeds = weighted_session(tf), {x: [[np.nan], [np.inf], [2]], training: False}
    got, _ = run([y, tf.get_collection(tf.GraphKeys.UPDATE_OPS)], feeds)
    np.testing.assert_array_equal(got, feeds[x])
    np.testing.assert_array_equal(run(tf.global_variables()), [[0], [1]])


def test_a_variable_can_be_the_training_flag(engine):
    training = tf.Variable(True, trainable=False)
    y = slim.batch_norm([[1.0], [3.0]], center=False, epsilon=0, fused=False, is_training=training)
    run = weighted_session(tf)
    np.testing.assert_allclose(run(y), [[-1], [1]], rtol=1e-6)
    run(training.assign(False))
    np.testing.assert_allclose(run(y), [[1], [3]], rtol=1e-6)


def test_slim_variables_pass_through_an_outer_getter():
    seen = []

    def getter(inner, name, *args, **kwargs):
        seen.append((name, kwargs["use_resource"]))
        return inner(name, *args, **kwargs)

    with tf.variable_scope("s", custom_getter=getter, use_resource=True):
        slim.fully_connected(tf.zeros([1, 2]), 2, scope="f")
    assert seen == [("s/f/weights", True), ("s/f/biases", True)]


@pytest.mark.parametrize("layer", [tf.layers.dense, slim.fully_connected])
def test_a_misspelt_keyword_is_refused(layer):
    with pytest.raises(TypeError, match="activaton"):
        layer(tf.zeros([1, 2]), 2, activaton=tf.nn.relu)


def test_hparams_set_an_item_by_index():
    hparams = tf.contrib.training.HParams(sizes=[1, 2])
    assert hparams.parse("sizes[1]=5").sizes == [1, 5]
    with pytest.raises(ValueError, match="sizes has no item 2"):
        hparams.parse("sizes[2]=5")


@pytest.mark.parametrize(
    ("module", "name", "expected"),
    [
        ("contrib.layers.python.layers", "batch_norm", slim.batch_norm),
        ("contrib.layers.python.layers.layers", "conv2d", slim.conv2d),
        ("contrib.layers.python.layers.utils", "smart_cond", tf.contrib.framework.smart_cond),
        ("contrib.slim.initializers", "xavier_initializer", slim.xavier_initializer),
        ("contrib.framework.python.ops", "arg_scope", slim.arg_scope),
        ("contrib.framework.python.ops.variables", "model_variable", slim.model_variable),
        ("python.layers.core", "Dense", tf.layers.Dense),
        ("python.layers.utils", "smart_cond", tf.contrib.framework.smart_cond),
    ],
)
def test_inner_import_paths(module, name, expected):
    assert getattr(importlib.import_module(f"tfcore.{module}"), name) is expected

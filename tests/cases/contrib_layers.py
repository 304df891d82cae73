"""tf.contrib.layers, tf.contrib.slim and tf.contrib.framework."""

import contextlib
import io
from functools import partial

import numpy as np

from feeding import fed, uniform
from weights import described, digest, variables, weighted_session


def _names(items):
    return [item.op.name for item in items]


def convolutions(tf):
    slim = tf.contrib.slim
    line, image, volume = uniform(tf, 2, 7, 2), uniform(tf, 2, 6, 5, 2), uniform(tf, 1, 4, 3, 4, 2)
    return described(
        tf,
        slim.conv1d(line, 2, 3, 2),
        slim.conv2d(image, 3, [3, 2], 1, "VALID", None, 2, tf.tanh),
        slim.conv2d(image, 3, 3, normalizer_fn=slim.batch_norm, normalizer_params={"scale": True}),
        slim.convolution(volume, 1, 2, biases_initializer=None, activation_fn=None),
        slim.conv2d_transpose(image, 1, 3, 2),
        slim.conv3d_transpose(volume, 1, 2, 2, "VALID"),
    )


def separable_convolutions(tf):
    slim, image = tf.contrib.slim, uniform(tf, 2, 6, 5, 2)
    return described(
        tf,
        slim.separable_conv2d(image, 3, 3, 2, stride=2),
        slim.separable_conv2d(image, None, 2, 2, rate=2),
        slim.separable_conv2d(image, None, 3, normalizer_fn=slim.batch_norm),
    )


def other_layers(tf):
    slim, x, ids = tf.contrib.slim, uniform(tf, 2, 4, 3, 4), fed(tf, [[1, 0], [1, 3]])
    return described(
        tf,
        slim.fully_connected(x, 2),
        slim.linear(x, 2),
        slim.bias_add(x, tf.tanh),
        slim.max_pool2d(x, 2),
        slim.avg_pool2d(x, [3, 2], 1, "SAME"),
        slim.pool(x, 2, "MAX", dilation_rate=2),
        slim.flatten(x),
        slim.softmax(x),
        slim.maxout(x, 2),
        slim.unit_norm(x, 1),
        slim.one_hot_encoding(ids, 4),
        slim.dropout(x, 0.7, seed=2),
        slim.embed_sequence(ids, 5, 2),
        slim.embed_sequence(ids, unique=True, scope="EmbedSequence", reuse=True),
    )


def normalizations(tf):
    layers, x = tf.contrib.layers, uniform(tf, 2, 4, 3, 4)
    return described(
        tf,
        layers.layer_norm(x),
        layers.layer_norm(x, center=False, begin_norm_axis=-1, begin_params_axis=2),
        layers.instance_norm(x, activation_fn=tf.tanh),
        layers.instance_norm(x, scale=False, data_format="NCHW"),
        layers.group_norm(x, 2),
        layers.group_norm(x, 2, channels_axis=1, reduction_axes=[2, 3]),
    )


def _batch_norm(tf, **options):
    """For each rank, with a tensor flag. The output is run only where it is not a race."""
    flag, outputs = tf.placeholder(tf.bool, []), []
    for shape in [3, 2], [3, 2, 2], [3, 2, 1, 2]:
        x = uniform(tf, *shape)
        outputs.append(
            tf.contrib.layers.batch_norm(x, 0.5, scale=True, is_training=flag, **options)
        )
    updates = [tf.get_collection(key) for key in ("update_ops", "mine")]
    digests = [digest(tf, y) for y in outputs]
    averages = [v for v in tf.global_variables() if "moving" in v.name]
    run, seen = weighted_session(tf), [variables(tf), _names(tf.model_variables())]
    for training in True, True, False:
        run(updates, {flag: training})
        seen += [run(digests, {flag: training}), run(averages)]
    return [list(map(len, updates)), seen]


def batch_norm(tf):
    return _batch_norm(tf, param_initializers={"moving_mean": tf.ones_initializer()})


def batch_norm_unfused(tf):
    return _batch_norm(tf, fused=False)


def batch_norm_updated_in_place(tf):
    return _batch_norm(tf, updates_collections=None)


def batch_norm_with_its_own_collection(tf):
    return _batch_norm(tf, updates_collections=["mine"], trainable=False)


def batch_norm_frozen(tf):
    return _batch_norm(tf, trainable=False)


def batch_norm_debiased(tf):
    return _batch_norm(tf, zero_debias_moving_mean=True)


def batch_norm_weighted(tf):
    return _batch_norm(tf, batch_weights=tf.constant([1.0, 0.0, 2.0]))


def initializers(tf):
    layers = tf.contrib.layers
    made = [
        layers.xavier_initializer(seed=1),
        layers.xavier_initializer_conv2d(uniform=False, seed=1),
        layers.variance_scaling_initializer(seed=1),
        layers.variance_scaling_initializer(1.0, "FAN_OUT", True, 1),
    ]
    return tf.Session().run([make(shape) for make in made for shape in ([3], [2, 1, 2])])


def the_default_initializer_has_the_same_seed(tf):
    tf.set_random_seed(1)
    tf.contrib.layers.fully_connected(tf.placeholder(tf.float32, [None, 2]), 2)
    session = tf.Session()
    session.run(tf.global_variables_initializer())
    return session.run(tf.global_variables())


def regularizers(tf):
    slim, x = tf.contrib.slim, uniform(tf, 1, 3, 3, 2)
    l1, l2, nothing = slim.l1_regularizer(0.5), slim.l2_regularizer(0.1), slim.l2_regularizer(0.0)
    slim.conv2d(x, 2, 1, weights_regularizer=l2, biases_regularizer=l1, scope="c")
    slim.conv2d(x, 2, 1, weights_regularizer=l2, scope="c", reuse=True)
    slim.separable_conv2d(x, 2, 1, weights_regularizer=slim.l1_l2_regularizer(0.3, 0.2))
    slim.separable_conv2d(x, None, 1, weights_regularizer=l1)
    slim.fully_connected(x, 2, weights_regularizer=nothing)
    slim.batch_norm(x, param_regularizers={"beta": l2})
    slim.apply_regularization(slim.sum_regularizer([l1, None, nothing]), [x, x])
    by_scope = [len(tf.losses.get_regularization_losses(scope)) for scope in ("c", "Sep")]
    return [by_scope, weighted_session(tf)(slim.losses.get_regularization_losses())]


def a_regularizer_with_an_integer_scale(tf):
    tf.contrib.layers.l2_regularizer(1)


def arg_scopes(tf):
    slim = tf.contrib.slim

    @slim.add_arg_scope
    def report(a=0, b=0):
        return a, b

    with slim.arg_scope([report, slim.conv2d], a=1):
        with slim.arg_scope([report], b=2) as kept:
            seen = [report(), report(a=3)]
        seen.append(report())
    with slim.arg_scope([report], a=7, b=7), slim.arg_scope(kept):
        seen.append(report())
    return [seen, report(), tf.contrib.framework.has_arg_scope(tf.add)]


def arg_scope_of_a_plain_function(tf):
    with tf.contrib.slim.arg_scope([tf.add], name="sum"):
        pass


def arg_scope_tells_convolutions_apart(tf):
    slim, x = tf.contrib.slim, tf.zeros([1, 4, 4, 1])
    with slim.arg_scope([slim.conv2d, slim.max_pool2d], stride=4):
        ys = slim.convolution2d(x, 1, 1), slim.conv1d(x[0], 1, 1), slim.avg_pool2d(x, 1)
    return [str(y.shape) for y in ys]


def repeat_and_stack(tf):
    slim, x = tf.contrib.slim, tf.zeros([1, 4, 4, 1])
    slim.repeat(x, 2, slim.conv2d, 2, 3, scope="conv1")
    slim.repeat(x, 2, slim.conv2d, 2, 3)
    slim.repeat(x, 1, partial(slim.conv2d_transpose, stride=1), 2, 3)
    slim.stack(x, slim.conv2d, [(2, 1), (3, [1, 2])], scope="tower")
    slim.stack(x, slim.fully_connected, [2, 3])
    return variables(tf)


def end_points(tf):
    slim, x = tf.contrib.slim, tf.zeros([1, 4, 4, 1])
    kinds = [slim.conv2d, slim.max_pool2d, slim.dropout, slim.flatten, slim.fully_connected]
    with tf.variable_scope("net"), slim.arg_scope(kinds, outputs_collections="ends"):
        y = slim.max_pool2d(slim.conv2d(x, 2, 1, scope="conv"), 2, scope="pool")
        y = slim.dropout(slim.flatten(y), is_training=False)
        y = slim.softmax(slim.fully_connected(y, 2, activation_fn=None), scope="Predictions")
        slim.utils.collect_named_outputs("ends", "last/", y)
    ends = slim.utils.convert_collection_to_dict("ends", clear_collection=True)
    return [[[alias, end.name] for alias, end in ends.items()], tf.get_collection("ends")]


def variable_collections(tf):
    slim, x = tf.contrib.slim, tf.zeros([1, 4, 4, 1])
    chosen = {"weights": ["kernels"], "moving_mean": ["kernels"]}
    for reuse in False, True:
        slim.conv2d(x, 1, 1, variables_collections=chosen, scope="c", reuse=reuse)
    slim.batch_norm(x, variables_collections=chosen)
    slim.fully_connected(x, 1, variables_collections=["all"])
    slim.layer_norm(x, variables_collections=["all"])
    with slim.arg_scope([slim.model_variable], device="/cpu:0"):
        slim.conv2d(x, 1, 1, scope="placed")
    collected = [_names(tf.get_collection(key)) for key in ("kernels", "all")]
    return [collected, [[v.op.name, v.device] for v in slim.get_model_variables()]]


def finding_variables(tf):
    slim = tf.contrib.slim
    with tf.variable_scope("a") as scope:
        slim.model_variable("w", [1])
        slim.variable("ww", [2], trainable=False)
    slim.add_model_variable(slim.variable("w", [3]))
    slim.local_variable(0, name="count")
    everything = slim.get_variables()
    found = [
        slim.get_variables(scope),
        slim.get_variables(suffix="ww"),
        slim.get_variables_by_suffix("w", "a"),
        slim.get_variables_by_name("w"),
        slim.get_model_variables(),
        slim.get_local_variables(),
        slim.get_trainable_variables("a"),
        slim.get_variables_to_restore(exclude=["a/ww"]),
        slim.get_variables_to_restore(["w", "a"], ["a/ww"]),
        slim.filter_variables(everything, ["w"], ["ww"]),
        slim.filter_variables(everything, ["w"], reg_search=False),
        [slim.get_unique_variable("a/w")],
    ]
    session = tf.Session()
    slim.assign_from_values_fn({"a/ww": np.arange(2), "w:0": np.ones([3, 1])})(session)
    return [list(map(_names, found)), session.run(everything[1:])]


def losses(tf):
    losses, x, y = tf.contrib.slim.losses, uniform(tf, 3, 2), tf.one_hot([0, 1, 1], 2)
    weights = fed(tf, [1.0, 0.0, 2.5])
    found = [
        losses.absolute_difference(x, y, weights),
        losses.mean_squared_error(x, y, 2.0),
        losses.log_loss(tf.sigmoid(x), y, weights[:, None]),
        losses.cosine_distance(x, y, dim=1, weights=weights),
        losses.hinge_loss(x, y),
        losses.sigmoid_cross_entropy(x, y, weights, 0.1),
        losses.softmax_cross_entropy(x, y, weights, 0.1),
        losses.sparse_softmax_cross_entropy(x, tf.constant([[0], [1], [1]]), weights),
    ]
    return [len(losses.get_losses()), weighted_session(tf)([found, losses.get_total_loss()])]


def model_analyzer(tf):
    analyzer, printed = tf.contrib.slim.model_analyzer, io.StringIO()
    tf.placeholder(tf.int32, [None, 2], "x"), tf.placeholder(tf.bool), tf.constant([1, 2])
    with contextlib.redirect_stdout(printed):
        totals = [analyzer.analyze_ops(tf.get_default_graph(), print_info=True)]
        tf.Variable(np.zeros([2, 3])), tf.Variable(0.0)
        totals.append(analyzer.analyze_vars(tf.global_variables(), print_info=True))
    return [totals, printed.getvalue().splitlines()]

"""tf.metrics."""

import numpy as np

from feeding import fed

_CELLS = ["true_positives", "true_negatives", "false_positives", "false_negatives"]


def _streamed(tf, metrics):
    """Values before any batch, after each of two, and the variables that hold them."""
    session, feeds = tf.Session(), dict(tf.get_collection("feeds"))
    session.run(tf.local_variables_initializer())
    values, updates = map(list, zip(*metrics))
    results = [session.run(values), session.run(updates, feeds)]
    flipped = {x: v[::-1] if x in tf.get_collection("flipped") else v for x, v in feeds.items()}
    results += [session.run(updates, flipped), session.run(values)]
    variables = tf.local_variables()
    assert variables == tf.get_collection(tf.GraphKeys.METRIC_VARIABLES)
    assert not tf.global_variables()
    described = [[x.dtype.base_dtype.name, str(x.shape)] for x in values + updates + variables]
    return [results, [v.name for v in variables], session.run(variables), described]


def _predicted(tf, values):
    tensor = fed(tf, values)
    tf.add_to_collection("flipped", tensor)
    return tensor


def _binary(tf):
    scores = _predicted(tf, [0.1, 1.0, 0.5, 0.0, 0.8, 0.35, 0.6])
    return fed(tf, [0, 1, 1, 0, 0, 2, 1]), scores, fed(tf, [1.0, 2, 0.5, 1, 3, 1, 0])


def means(tf):
    labels, scores, weights = _binary(tf)
    real, m = tf.to_float(labels), tf.metrics
    pairs = [m.mean_absolute_error, m.mean_squared_error, m.root_mean_squared_error]
    metrics = []
    for w in (None, 2.0, weights):
        metrics += [m.mean(labels, w), m.mean_tensor(scores, w), m.accuracy(labels, scores, w)]
        metrics += [
            m.percentage_below(scores, 0.5, w),
            m.mean_relative_error(real, scores, real, w),
        ]
        metrics += [metric(real, scores, w) for metric in pairs]
    return _streamed(tf, metrics)


def ranks_that_differ_by_one(tf):
    table, m = _predicted(tf, [[1.0, 2], [3, 4]]), tf.metrics
    column, vector = table[:, :1], fed(tf, [1.0, 0.5])
    any_column, any_vector = (tf.placeholder_with_default(x, None) for x in (column, vector))
    metrics = [m.mean(table, vector), m.mean(vector, column), m.accuracy(column, vector)]
    metrics += [m.accuracy(any_column, any_vector, any_column), m.mean(any_column, any_vector)]
    metrics += [m.mean_squared_error(any_vector, column)]
    metrics += [m.mean_cosine_distance(table, table * 0.1, 1, column)]
    return _streamed(tf, metrics)


def shapes_differ(tf):
    tf.metrics.accuracy(tf.ones([3]), tf.ones([4]))


def one_hot_labels_for_classes(tf):
    tf.metrics.accuracy(tf.ones([3, 2]), tf.ones([3]))


def per_class(tf):
    labels, classes = fed(tf, [[0, 1, 1], [3, 1, 0]]), _predicted(tf, [[0, 1, 0], [1, 1, 3]])
    weights = fed(tf, [[1.0, 2, 3], [4, 0, 1]])
    pair = tf.metrics.mean_iou, tf.metrics.mean_per_class_accuracy
    return _streamed(tf, [f(labels, classes, 4, w) for f in pair for w in (None, weights)])


def counts_and_rates(tf):
    labels, scores, weights = _binary(tf)
    metrics = []
    for name in [*_CELLS, "precision", "recall"]:
        for w in (None, weights):
            metrics.append(getattr(tf.metrics, name)(labels, scores > 0.4, w))
            metrics.append(
                getattr(tf.metrics, name + "_at_thresholds")(labels, scores, [0.5, 0.0, 1.0], w)
            )
    return _streamed(tf, metrics)


def areas(tf):
    labels, scores, weights = _binary(tf)
    metrics = [
        tf.metrics.auc(labels, scores, weights, 5, curve=curve, summation_method=method)
        for curve in ("ROC", "PR")
        for method in ("trapezoidal", "careful_interpolation", "minoring", "majoring")
    ]
    return _streamed(tf, [*metrics, tf.metrics.auc(labels, scores, thresholds=[0.7, 0.2])])


def operating_points(tf):
    labels, scores, weights = _binary(tf)
    pair = tf.metrics.sensitivity_at_specificity, tf.metrics.specificity_at_sensitivity
    return _streamed(tf, [f(labels, scores, x, weights, 9) for f in pair for x in (0, 0.6, 1)])


def auc_of_logits(tf):
    _streamed(tf, [tf.metrics.auc(fed(tf, [0, 1]), fed(tf, [0.5, 1.5]))])


def _ranked(tf, labels):
    scores = _predicted(tf, [[0.1, 0.9, 0.5, 0.3], [0.8, 0.1, 0.2, 0.4], [0.3, 0.2, 0.6, 0.7]])
    m, metrics = tf.metrics, []
    for w in (None, fed(tf, [1.0, 2, 0.5])):
        metrics += [m.average_precision_at_k(labels, scores, k, w) for k in (1, 3)]
        for class_id in (None, 2):
            metrics += [
                f(labels, scores, 2, class_id, w) for f in (m.precision_at_k, m.recall_at_k)
            ]
    chosen = fed(tf, [[1, 1], [0, 2], [3, 2]])
    metrics += [f(labels, chosen) for f in (m.precision_at_top_k, m.recall_at_top_k)]
    return _streamed(tf, metrics)


def top_k_of_one_label(tf):
    return _ranked(tf, fed(tf, [2, 0, 1]))


def top_k_of_padded_labels(tf):
    return _ranked(tf, fed(tf, [[2, 2, -1], [0, 7, 3], [1, 3, 2]]))


def top_k_of_sparse_labels(tf):
    at = [[0, 0], [0, 1], [1, 0], [2, 0], [2, 1]]
    return _ranked(tf, tf.SparseTensor(at, fed(tf, np.int64([2, 2, 0, 3, 1])), [3, 2]))


def top_k_of_sparse_labels_out_of_range(tf):
    at = [[0, 0], [0, 1], [0, 2], [1, 0], [1, 1], [2, 0]]
    return _ranked(tf, tf.SparseTensor(at, fed(tf, np.int64([2, 9, 8, 0, -1, 3])), [3, 3]))


def names_and_collections(tf):
    labels, scores, _ = _binary(tf)
    collections = {"metrics_collections": ["values"], "updates_collections": ["updates"]}
    with tf.variable_scope("outer"):
        for name in (None, None, "given", "given"):
            tf.metrics.accuracy(labels, labels, name=name, **collections)
            tf.metrics.precision(labels, labels, name=name, **collections)
            tf.metrics.auc(labels, scores, name=name, **collections)
    keys = ["values", "updates", tf.GraphKeys.LOCAL_VARIABLES]
    return [[x.name for x in tf.get_collection(key)] for key in keys]

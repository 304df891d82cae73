"""What is built on cond and while_loop, checks, callbacks and nest."""

import collections

import numpy as np

from feeding import fed, run, two_orders, uniform


def _outcome(function, *args):
    try:
        function(*args)
    except Exception as error:
        return type(error).__name__
    return "ok"


def case_takes_the_first_that_holds(tf):
    x = tf.placeholder(tf.float32, [])
    pairs = [(x < k, lambda k=k: [x * x * k]) for k in (1.0, 2.0, 3.0)]
    y = tf.case(pairs, lambda: [-x])
    fetches = [y, tf.gradients(y, x), tf.case(pairs, lambda: [-x], strict=True)]
    return [tf.Session().run(fetches, {x: v}) for v in (0.5, 1.5, 2.5, 9)]


def case_checks_its_predicates(tf):
    x = tf.placeholder(tf.float32, [])
    pairs = {x < 1: lambda: x, x < 2: lambda: -x}
    ys = [tf.case(pairs), tf.case(pairs, exclusive=True), tf.case(pairs, lambda: x, exclusive=True)]
    return [_outcome(tf.Session().run, y, {x: v}) for y in ys for v in (0, 1.5, 3)]


def switch_case(tf):
    i = tf.placeholder(tf.int32, [])
    branches = [lambda k=k: i * 0 + 10 * k for k in range(3)]
    ys = [tf.switch_case(i, branches), tf.switch_case(i, dict(enumerate(branches)), lambda: i)]
    return [tf.Session().run(ys, {i: v}) for v in range(-1, 5)]


def smart_cond(tf):
    choose = tf.contrib.framework.smart_cond
    chosen = [choose(p, lambda: 1, lambda: 2) for p in (True, 0, tf.constant(False))]
    return chosen, run(tf, choose(fed(tf, True), lambda: 1, lambda: 2))


def map_fn(tf):
    x, w = uniform(tf, 3, 2), uniform(tf, 2, seed=1)
    kinds = {"a": tf.float32, "b": tf.int64}
    pair = tf.map_fn(lambda r: {"a": r[0] * r[1], "b": tf.argmax(r[0])}, (x, x), kinds)
    frozen = tf.gradients(tf.map_fn(tf.square, x, back_prop=False), x)
    y = tf.map_fn(lambda row: tf.map_fn(tf.sin, row * w), x)
    return str(y.shape), frozen, run(tf, [pair, y, tf.gradients(y, [x, w])])


def map_fn_of_unknown_and_no_rows(tf):
    x = tf.placeholder(tf.float32, [None, 2])
    y = tf.map_fn(lambda row: row * 2, x)
    return str(y.shape), [tf.Session().run(y, {x: np.ones((n, 2))}).shape for n in (0, 3)]


def scan_and_folds(tf):
    x, start = uniform(tf, 4, 2), uniform(tf, 2, seed=1)

    def step(a, row):
        return tf.tanh(a) * 2 + row

    ys = [tf.scan(step, x, first, reverse=r) for first in (None, start) for r in (False, True)]
    ys += [fold(step, x, first) for first in (None, start) for fold in (tf.foldl, tf.foldr)]
    pair = tf.scan(lambda a, _: (a[1], a[0] + a[1]), x, (0, 1))
    return [str(y.shape) for y in ys], run(tf, [ys, pair, tf.gradients(ys, [x, start])])


def hessians_of_unknown_size(tf):
    x = tf.placeholder(tf.float32, [None, 2])
    (h,) = tf.hessians(tf.reduce_sum(x) * tf.reduce_sum(tf.sin(x)), x)
    return tf.Session().run(h, {x: [[1, 2], [3, 4]]})


def comparisons_at_run_time(tf):
    x, results = fed(tf, [1.0, 2.0]), {}
    for name in ["equal", "none_equal", "less", "less_equal", "greater", "greater_equal", "near"]:
        ops = [getattr(tf, "assert_" + name)(x, y) for y in ([1.0, 2.0], 0.0, 2.0, 3.0)]
        results[name] = [_outcome(run, tf, op) for op in ops]
    for name in ["positive", "negative", "non_positive", "non_negative"]:
        ops = [getattr(tf, "assert_" + name)(x - shift) for shift in (0, 1, 2, 3)]
        results[name] = [_outcome(run, tf, op) for op in ops]
    return results


def checks_at_build_time(tf):
    builders = [
        lambda: tf.assert_equal([1, 2], [1, 3]),
        lambda: tf.assert_positive([1, 2]),
        lambda: tf.assert_near([1.0], [2.0]),
        lambda: tf.assert_rank([1.0], 2),
        lambda: tf.assert_rank_at_least([[1.0]], 1),
        lambda: tf.assert_rank_in([1.0], (0, 2)),
        lambda: tf.assert_integer(1.0),
        lambda: tf.assert_type(1.0, tf.int32),
        lambda: tf.assert_scalar([1]),
        lambda: tf.assert_proper_iterable("abc"),
        lambda: tf.assert_same_float_dtype([tf.ones(1), tf.ones(1, tf.float64)]),
        lambda: tf.Assert([True, True], [1.0]),
    ]
    return list(map(_outcome, builders))


def ranks_at_run_time(tf):
    x = tf.placeholder(tf.float32)
    ops = [tf.assert_rank(x, 1), tf.assert_rank_at_least(x, 1), tf.assert_rank_in(x, (0, 2))]
    return [_outcome(tf.Session().run, op, {x: v}) for op in ops for v in (1, [1], [[1]])]


def a_failed_assertion_stops_the_update(tf):
    x, v = tf.placeholder(tf.float32, []), tf.Variable(0.0)
    with tf.control_dependencies([tf.assert_positive(x, message="sign")]):
        update = v.assign_add(x)
    session = tf.Session()
    session.run(v.initializer)
    return [_outcome(session.run, update, {x: k}) for k in (1, -5, 2)], session.run(v)


def check_numerics(tf):
    x = tf.placeholder(tf.float32, [2])
    y = tf.sqrt(tf.check_numerics(x, "x"))
    fetches = [y, tf.gradients(y, x), tf.verify_tensor_all_finite(x, "x")]
    fetches.append(tf.add_check_numerics_ops())
    feeds = [[1, 2], [0, 1], [np.nan, 1], [-np.inf, 1]]
    return [_outcome(tf.Session().run, f, {x: v}) for f in fetches for v in feeds]


def print_passes_values_and_gradients_on(tf):
    x = uniform(tf, 2)
    return two_orders(tf, tf.Print(x * x * x, [x], first_n=0), [x])


def print_to_a_file(tf):
    cube = fed(tf, np.arange(56).reshape(2, 4, 7) / 3)
    items = ["a", cube, fed(tf, True), {"k": fed(tf, 1.5), "b": [2, "z"]}, tf.constant(["x"]), None]
    for line in items, [tf.constant("text")], ["{} %s"]:
        run(tf, tf.print(*line, output_stream="file://out.txt", summarize=1, sep="|"))
    with open("out.txt") as file:
        return file.read()


def py_func(tf):
    x = uniform(tf, 2)
    one = tf.py_func(lambda a: np.sinh(a), [x], tf.float32)
    several = tf.py_func(lambda a, s: (a.argmax(), s + b"!"), [x, "hi"], [tf.int64, tf.string])
    none = tf.numpy_function(lambda: None, [], [])
    return one.name, str(one.shape), tf.gradients(one, x), run(tf, [one, several, none])


def py_func_failures(tf):
    def raising(kind):
        raise kind("no")

    kinds = ValueError, TypeError, KeyError, StopIteration, NotImplementedError
    functions = [lambda kind=kind: raising(kind) for kind in kinds]
    functions += [lambda: 1.0, lambda: None, lambda: [np.float32(1)] * 2]
    return [_outcome(run, tf, tf.py_func(f, [], tf.float32)) for f in functions]


def nest_with_paths_and_depths(tf):
    nest = tf.contrib.framework.nest
    point = collections.namedtuple("point", "x y")
    deep, shallow = {"b": point([1, 2], 3), "a": (4, [5])}, {"b": point(0, 0), "a": 0}
    return [
        nest.flatten_up_to(shallow, deep),
        nest.map_structure_up_to(shallow, lambda part: len(nest.flatten(part)), deep),
        nest.flatten_with_joined_string_paths(deep),
        nest.map_structure_with_paths(lambda path, _: path, deep),
        nest.flatten_dict_items({(1, (2, 3)): ("a", ("b", "c")), 4: [5]}),
        nest.get_traverse_shallow_structure(lambda part: not isinstance(part, list), deep),
        [_outcome(nest.assert_shallow_structure, [0, 0], x) for x in (1, [1], (1, 2))],
    ]

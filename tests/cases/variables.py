"""Variables, their updates, and sharing them by name."""

import numpy as np


def _session(tf):
    session = tf.Session()
    session.run([tf.global_variables_initializer(), tf.local_variables_initializer()])
    return session


def _nodes(tf):
    return [op.name for op in tf.get_default_graph().get_operations()]


def _names(variables):
    return [variable.name for variable in variables]


def _failure(action):
    try:
        action()
    except Exception as error:
        return type(error).__name__
    return None


def nodes_of_variables(tf):
    tf.Variable(1.0)
    with tf.name_scope("outer"):
        tf.Variable(lambda: tf.constant([1, 2]), name="lazy")
        tf.Variable(lambda: 3.0, dtype=tf.float64)
        tf.get_variable("a", [2, 3])
        tf.get_variable("b", initializer=[1.0])
        tf.get_variable("c", dtype=tf.int32, initializer=[1])
        tf.get_variable("d", [2], tf.int64)
        tf.get_variable("e", [40, 40], initializer=tf.zeros_initializer)
    return _nodes(tf)


def graph_seed_reaches_later_variables(tf):
    tf.set_random_seed(5)
    first = tf.get_variable("first", [2, 2])
    tf.get_variable("resource", [2], use_resource=True)
    tf.Variable(tf.zeros([3]))
    tf.train.get_or_create_global_step()
    last = tf.get_variable("last", [2])
    return _session(tf).run([first, last])


def properties(tf):
    v = tf.Variable([[1, 2]], name="v", trainable=False, collections=["mine"])
    r = tf.Variable(1.0, name="r", use_resource=True)
    return [
        [repr(v), repr(r), v.op.type, v.initializer.name, v.value().name, v.initial_value.name],
        [v.trainable, r.trainable, v.dtype.base_dtype.name, isinstance(v, tf.Tensor)],
        [_names(tf.get_collection("mine")), _names(tf.global_variables())],
        sorted(tf.get_default_graph().get_all_collection_keys()),
    ]


def bad_declarations(tf):
    unknown = tf.placeholder(tf.float32, [None])
    return [
        _failure(lambda: tf.Variable()),
        _failure(lambda: tf.Variable(unknown)),
        _failure(lambda: tf.Variable(1.0, collections="name")),
        _failure(lambda: tf.Variable(1.0, constraint=3)),
        _failure(lambda: tf.Variable(tf.constant(1), dtype=tf.float32)),
        _failure(lambda: list(tf.Variable([1, 2]))),
    ]


def made_outside_control_dependencies(tf):
    with tf.control_dependencies([tf.placeholder(tf.float32)]):
        v, w = tf.Variable(1.0), tf.get_variable("w", [], initializer=tf.ones_initializer())
    return _session(tf).run([v + w])


def assignments(tf):
    v, x = tf.Variable([1.0, 2.0]), tf.placeholder(tf.float32)
    session = _session(tf)
    updates = [v.assign(x), v.assign_add(x), tf.assign_sub(v, x * 3), tf.assign(v, v * v)]
    results = [session.run(update, {x: [3, 4]}) for update in updates]
    v.load([7, 8], session)
    wrong = [_failure(lambda u=update: session.run(u, {x: [1, 2, 3]})) for update in updates[:3]]
    return results, v.eval(session), wrong, _failure(lambda: v.assign([1.0]))


def first_assignment_keeps_the_declared_shape(tf):
    v, x = tf.Variable([1.0, 2.0]), tf.placeholder(tf.float32)
    return _failure(lambda: tf.Session().run(v.assign(x), {x: [1, 2, 3]}))


def uninitialized(tf):
    v = tf.Variable([1.0], name="v")
    tf.Variable(2, name="w")
    tf.get_local_variable("x", [1])
    report, session = tf.report_uninitialized_variables(), tf.Session()
    uses = [v, v + 1, v.assign_add([1]), tf.scatter_add(v, [0], [1]), v[0].assign(1)]
    results = [[_failure(lambda use=use: session.run(use)) for use in uses], session.run(report)]
    results.append(_failure(lambda: session.run(tf.assert_variables_initialized())))
    session.run(v.assign([3]))
    results.append(session.run([report, tf.is_variable_initialized(v)]))
    return results, _session(tf).run([report, tf.report_uninitialized_variables([])])


def changing_shape(tf):
    v = tf.Variable([1.0], validate_shape=False)
    grow = tf.assign(v, tf.concat([v, v], 0), validate_shape=False)
    session = _session(tf)
    return str(v.shape), [session.run(grow) for _ in range(2)], session.run(tf.shape(v))


def fed_initial_value(tf):
    x = tf.placeholder(tf.float32, [2])
    v = tf.Variable(x)
    session = tf.Session()
    session.run(v.initializer, {x: [1, 2]})
    return session.run(v)


def initial_values_from_other_variables(tf):
    a = tf.Variable(tf.random_uniform([2], seed=1))
    b = tf.Variable(a.initialized_value() * 2)
    c = tf.Variable(tf.concat([a, a + 1], 0))
    d = tf.Variable(a)
    session = _session(tf)
    first = session.run([a, b, c, d])
    session.run(a.assign([5, 6]))
    session.run(b.initializer)
    return first, session.run(b)


def counting(tf):
    v = tf.Variable(1)
    count, session = v.count_up_to(3), _session(tf)
    counts = [session.run(count), session.run(count)]
    return counts, _failure(lambda: session.run(count)), session.run(v)


def string_and_bool_variables(tf):
    s, b = tf.Variable(["a", "b"]), tf.get_variable("b", [2], tf.bool)
    return _session(tf).run([tf.scatter_update(s, [1], ["z"]), tf.scatter_update(b, [0], [True])])


def scatters(tf):
    results = {}
    for dtype in (tf.float32, tf.float16, tf.int32):
        v = tf.Variable(np.arange(1, 9).reshape(4, 2) * 12, dtype=dtype)
        rows, x = tf.placeholder(tf.int64), tf.placeholder(dtype)
        session = tf.Session()
        for kind in ["update", "add", "sub", "mul", "div", "min", "max"]:
            update = getattr(tf, "scatter_" + kind)(v, rows, x)
            for label, feed in {
                "repeated": {rows: [3, 0, 3], x: [[2, 3], [-4, 96], [3, -2]]},
                "nested": {rows: [[1], [2]], x: [[[2, 3]], [[4, 6]]]},
                "scalar": {rows: [2, 1], x: 2},
                "empty": {rows: [], x: np.zeros([0, 2])},
            }.items():
                session.run(v.initializer)
                results[f"{dtype.name} {kind} {label}"] = session.run(update, feed)
    return results


def bad_scatters(tf):
    v = tf.Variable(np.zeros([3, 2], np.float32))
    rows, x = tf.placeholder(tf.int32), tf.placeholder(tf.float32)
    session = _session(tf)

    def attempt(function, indices, values):
        return _failure(lambda: session.run(function(v, rows, x), {rows: indices, x: values}))

    return [
        attempt(tf.scatter_add, [3], [[1, 1]]),
        attempt(tf.scatter_update, [-1], [[1, 1]]),
        attempt(tf.scatter_add, [0], [[1, 1, 1]]),
        attempt(tf.scatter_nd_add, [[0, 2]], [1]),
        attempt(tf.scatter_nd_update, [[0, 0, 0]], [1]),
        _failure(lambda: tf.scatter_add(v, [0, 1], [[1.0, 1.0]])),
    ]


def scatters_nd(tf):
    v = tf.Variable(np.arange(12.0).reshape(2, 3, 2))
    session = _session(tf)
    updates = [
        tf.scatter_nd_update(v, [[1, 2], [0, 0]], [[-1, -2], [-3, -4]]),
        tf.scatter_nd_add(v, [[1, 2, 0], [1, 2, 0]], [10, 20]),
        tf.scatter_nd_sub(v, [[1]], np.ones([1, 3, 2])),
        v.scatter_nd_add([[[0, 1, 1]], [[1, 1, 1]]], [[5], [6]]),
        v.scatter_sub(tf.IndexedSlices(tf.ones([1, 3, 2], tf.float64), tf.constant([0]))),
        tf.batch_scatter_update(v, [[2], [0]], [[[70, 71]], [[80, 81]]]),
    ]
    return [session.run(update) for update in updates]


def sliced_assignments(tf):
    v, at = tf.Variable(np.arange(12).reshape(3, 4)), tf.placeholder(tf.int32, [])
    session = _session(tf)
    updates = [
        v[at].assign([9, 8, 7, 6]),
        v[::-2, 1:3].assign([[-1, -2], [-3, -4]]),
        tf.assign(v[0, -1], 50),
        v[..., None, 0].assign([[1], [2], [3]]),
        v[2:2].assign(np.zeros([0, 4], np.int64)),
    ]
    results = [session.run(update, {at: 1}) for update in updates]
    return results, _failure(lambda: session.run(updates[0], {at: 3}))


def scope_names(tf):
    seen = []

    def note():
        scope = tf.get_variable_scope()
        seen.append([scope.name, scope.original_name_scope, tf.constant(0).name, bool(scope.reuse)])

    with tf.variable_scope("a") as a:
        note()
        for _ in range(2):
            with tf.variable_scope(None, "layer"):
                note()
        with tf.variable_scope(""):
            note()
    with tf.variable_scope("a"), tf.variable_scope(None, "layer"):
        note()
    with tf.variable_scope("b", reuse=True):
        with tf.variable_scope(a), tf.variable_scope(None, "layer"):
            note()
        with tf.variable_scope(a, auxiliary_name_scope=False):
            note()
        with tf.variable_scope("c", reuse=False, auxiliary_name_scope=False):
            note()
    with tf.variable_scope(tf.get_variable_scope(), reuse=True):
        note()
    with tf.name_scope("n"), tf.variable_scope(tf.VariableScope(False, name="x/y")):
        note()
    with tf.variable_scope("", reuse=tf.AUTO_REUSE):
        note()
    with tf.variable_scope(None, "a"):
        note()
    note()
    return seen


def reuse(tf):
    with tf.variable_scope("s") as scope:
        v = tf.get_variable("v", [2])
        results = [_failure(lambda: tf.get_variable("v", [2]))]
        scope.reuse_variables()
        results += [
            tf.get_variable("v") is v,
            _failure(lambda: tf.get_variable("v", [3])),
            _failure(lambda: tf.get_variable("v", dtype=tf.int32)),
            _failure(lambda: tf.get_variable("w", [2])),
        ]
    with tf.variable_scope("s", reuse=tf.AUTO_REUSE):
        results += [tf.get_variable("v", [2]) is v, tf.get_variable("w", [1]).name]
    return results, _names(scope.trainable_variables())


def bad_scopes_and_getters(tf):
    return [
        _failure(lambda: tf.variable_scope(None)),
        _failure(lambda: tf.variable_scope(3).__enter__()),
        _failure(lambda: tf.variable_scope("a", reuse="yes")),
        _failure(lambda: tf.get_variable("a")),
        _failure(lambda: tf.get_variable("b", [None])),
        _failure(lambda: tf.get_variable("c", [1], initializer=[1.0])),
        _failure(lambda: tf.get_variable("d", dtype=tf.int32, initializer=[1.0])),
        _failure(lambda: tf.get_variable("e", [1], tf.complex64)),
        _failure(lambda: tf.get_variable("f", initializer=lambda: 1.0)),
    ]


def scope_defaults(tf):
    three = tf.constant_initializer(3)
    with tf.variable_scope("s", initializer=three, regularizer=tf.reduce_sum, dtype=tf.float64):
        tf.get_variable("a", [2])
        with tf.variable_scope("t"):
            tf.get_variable("b", [1], tf.float32, regularizer=tf.no_regularizer)
            tf.get_variable("c", [], initializer=lambda shape, dtype, partition_info: 4)
    losses = tf.get_collection(tf.GraphKeys.REGULARIZATION_LOSSES)
    variables = tf.global_variables()
    return [repr(v) for v in variables], _names(losses), _session(tf).run([variables, losses])


def custom_getters(tf):
    calls = []

    def outer(getter, name, *args, **kwargs):
        calls.append(["outer", name, sorted(kwargs), kwargs["trainable"]])
        return getter(name, *args, **kwargs) + 1

    def inner(getter, *args, **kwargs):
        calls.append(["inner", kwargs["name"]])
        return getter(*args, **kwargs) * 10

    with tf.variable_scope("a", custom_getter=outer), tf.variable_scope("b", custom_getter=inner):
        value = tf.get_variable("v", initializer=2.0)
    return calls, _session(tf).run(value)


def partitioned(tf):
    with tf.variable_scope("s", partitioner=tf.fixed_size_partitioner(3), reuse=tf.AUTO_REUSE):
        p = tf.get_variable("p", [7, 2], initializer=tf.reshape(tf.range(14.0), [7, 2]))
        q = tf.get_variable("q", [4, 2], initializer=tf.glorot_uniform_initializer(seed=1))
        scalar, same = tf.get_variable("scalar", []), tf.get_variable("q", [4, 2]) is q
    parts = tf.create_partitioned_variables([2, 4], [1, 2], tf.ones_initializer(), name="old")
    session = _session(tf)
    values = session.run([tf.reduce_sum(p, 0), list(p), q.as_tensor()])
    specs = [part._save_slice_info.spec for part in list(p) + parts]
    session.run(p.assign_add(tf.ones([7, 2])))
    names = _names(tf.global_variables())
    return names, p.name, scalar.name, same, specs, values, session.run(p.as_tensor())


def partitioners(tf):
    shape = tf.TensorShape([100, 10])
    return [
        partitioner(shape=shape, dtype=tf.float32)
        for partitioner in [
            tf.fixed_size_partitioner(20, axis=1),
            tf.variable_axis_size_partitioner(130),
            tf.variable_axis_size_partitioner(1, axis=1, max_shards=4),
            tf.min_max_variable_partitioner(8, min_slice_size=1500),
            tf.min_max_variable_partitioner(8),
        ]
    ]


def templates(tf):
    def scale(x, by):
        return x * tf.get_variable("w", initializer=by)

    first = tf.make_template("t", scale, by=2.0)
    with tf.variable_scope("early"):
        second = tf.make_template("t", scale, create_scope_now_=True, by=3.0)
    third = tf.make_template("t", scale, by=4.0)
    with tf.variable_scope("late"):
        outputs = [first(1.0), second(1.0)]
    outputs += [first(2.0), second(2.0), third(1.0)]
    careless = tf.make_template("careless", lambda: tf.Variable(1.0))
    careless()
    return [
        [_names(tf.global_variables()), _names(outputs), _names(first.trainable_variables)],
        [second.variable_scope_name, _session(tf).run(outputs), _failure(careless)],
    ]


def careless_positional_arguments(tf):
    # Tutorials pass a dtype or a name where `trainable` goes.
    made = [tf.Variable([0.3], tf.float32), tf.Variable(1, "name"), tf.Variable(1, 0)]
    return _names(made), _names(tf.trainable_variables())


def devices(tf):
    with tf.device("/cpu:0"):
        v = tf.get_variable("v", [1])
    optimizer = tf.train.AdamOptimizer()
    optimizer.minimize(v * v)
    return [v.device, v.initializer.device, v.value().device, optimizer.get_slot(v, "m").device]


def another_graph(tf):
    with tf.Graph().as_default() as graph:
        x = tf.constant(2.0)
    with tf.variable_scope("s", values=[x]):
        w = tf.get_variable("w", [])
    v = tf.Variable(x)
    return w.graph is graph, v.graph is graph, v.assign(3.0).graph is graph, _nodes(tf)


def scope_object_entered_twice(tf):
    opened = tf.variable_scope("s", reuse=tf.AUTO_REUSE)
    with opened:
        first = tf.get_variable("v", [])
    with opened:
        return tf.get_variable("v", []) is first, tf.constant(0).name


def one_name_taken_by_both_kinds(tf):
    made = [tf.Variable(1.0, name="v"), tf.get_variable("v", []), tf.Variable(1.0, name="v")]
    with tf.variable_scope("a/"):
        made.append(tf.get_variable("b", []))
    return _names(made)


def scope_after_an_error(tf):
    def fail():
        with tf.variable_scope("s"), tf.variable_scope("bad name"):
            pass

    return _failure(fail), tf.get_variable_scope().name, tf.constant(0).name


def initializer_given_as_other_things(tf):
    source = tf.Variable([1.0, 2.0])
    made = [
        tf.get_variable("a", initializer=source),
        tf.get_variable("b", initializer=np.ones([2])),
        tf.get_variable("c", initializer=tf.constant([1, 2])),
        tf.get_variable("d", 2, initializer=tf.ones_initializer),
        tf.get_variable("e", source.get_shape(), source.dtype, tf.constant_initializer(2)),
        tf.get_variable("f", initializer=lambda: [1.5]),
    ]
    return [repr(v) for v in made], _session(tf).run(made)

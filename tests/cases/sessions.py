"""Feeds, fetches, the kinds of Session, and their configuration."""

import collections
import pickle
import threading

import numpy as np

_Pair = collections.namedtuple("_Pair", "a b")


def _each(function, items):
    """What the function gives for each item, or the name of what it raises."""
    results = []
    for item in items:
        try:
            results.append(function(item))
        except Exception as error:
            results.append(type(error).__name__)
    return results


def _outcomes(*attempts):
    return _each(lambda attempt: attempt(), attempts)


def _types(value):
    if isinstance(value, dict):
        return [type(value).__name__, [[key, _types(item)] for key, item in value.items()]]
    if isinstance(value, (list, tuple)):
        return [type(value).__name__, [_types(item) for item in value]]
    return type(value).__name__.rstrip("_")


def fetch_structures(tf):
    x, y, op = tf.constant(1, name="x"), tf.constant([2.0]), tf.no_op(name="op")
    fetches = [x, op, "x:0", "x", b"x:0", [], (), {}, [x, (y, [op]), x], _Pair(x, {"k": y})]
    fetches += [
        collections.OrderedDict(b=x, a=y),
        collections.defaultdict(list, k=x),
        {1: x, "a": y},
    ]
    fetches += [tf.constant("s"), tf.constant(["s"]), tf.constant(True), tf.constant(1j)]
    session = tf.Session()
    return _each(lambda fetch: [_types(session.run(fetch)), session.run(fetch)], fetches)


def bad_fetches(tf):
    x = tf.constant(1, name="x")
    with tf.Graph().as_default():
        foreign = tf.constant(1)
    fetches = [None, [x, None], 1, 1.5, np.zeros(2), np.float32(1), {x}, iter([x]), "y", "x:1"]
    fetches += ["x:y", "", foreign, foreign.op, tf.constant, {"k": x}.values(), x.shape]
    return _each(tf.Session().run, fetches)


def fetched_arrays_are_the_callers(tf):
    x, variable = tf.placeholder(tf.float32, [2]), tf.Variable([1.0, 2.0])
    fetches = [tf.identity(x), tf.reshape(x, [1, 2]), variable, tf.identity(variable), x * 2]
    session = tf.Session()
    session.run(variable.initializer)
    first = session.run(fetches, {x: [3, 4]})
    kept = [array.copy() for array in first]
    for array in session.run(fetches, {x: [5, 6]}):
        array[:] = 0
    return kept, first, session.run(variable)


def feed_values(tf):
    values = [1, 1.7, -1, 300, 2**40, True, "2", None, [], [[1], [2, 3]], range(2), (1, 2), [None]]
    values += [np.float64(1.5), np.array([1, 2], ">i4"), np.arange(6)[::-2], np.ones([1, 1]), {}]
    values += [np.broadcast_to(np.float32(1), [2]), np.array([1, 2], object), tf.constant(1)]
    values += [[tf.constant(1)], np.ma.array([1, 2])]
    session, results = tf.Session(), {}
    for name in ["int32", "float32", "uint8"]:
        x = tf.placeholder(name)
        y = tf.identity(x)
        results[name] = _each(lambda value, x=x, y=y: session.run(y, {x: value}), values)
    return results


def feed_strings(tf):
    x = tf.placeholder(tf.string)
    y, session = tf.identity(x), tf.Session()
    values = ["é", b"\xff\0", ["a", b"b"], np.array([["ab", "c"]]), np.array([b"a"]), []]
    return _each(lambda value: session.run(y, {x: value}), values)


def feed_shapes(tf):
    x = tf.placeholder(tf.float32, [None, 2])
    y, session = x * 2, tf.Session()
    shapes = [(1, 2), (0, 2), (3, 2), (2,), (), (2, 3), (1, 2, 1), (1, 2)]
    return _each(lambda shape: session.run(y, {x: np.ones(shape)}).shape, shapes)


def feed_keys(tf):
    x, z = tf.placeholder(tf.int32, name="x"), tf.placeholder(tf.int32)
    y, session = x + 1, tf.Session()
    with tf.Graph().as_default():
        foreign = tf.placeholder(tf.int32)
    feeds = [{"x:0": 1}, {b"x:0": 1}, {"x": 1}, {"q:0": 1}, {x.op: 1}, {foreign: 1}, {1: 1}, {}]
    feeds += [{None: 1}, {(x, z): (1, 2)}, {(x, (z,)): [1, [2]]}, {(x, z): (1,)}, {y: 5}]
    feeds += [{_Pair(x, z): _Pair(3, 4)}, {x: 1, z: 2}, collections.OrderedDict({x: 4}), [(x, 1)]]
    feeds += [{x}]
    return _each(lambda feed: session.run(y, feed), feeds)


def feeding_inner_tensors(tf):
    x, constant, variable = tf.placeholder(tf.float32), tf.constant(2.0), tf.Variable(3.0)
    inner = x * constant
    total = inner + variable
    default = tf.placeholder_with_default(constant, [])
    session = tf.Session()
    return _outcomes(
        lambda: session.run(total, {inner: 1, variable: 10}),
        lambda: session.run(inner, {x: 1, constant: 5}),
        lambda: session.run(inner, {x: 1}),
        lambda: session.run([inner, x], {inner: 7, x: 8}),
        lambda: session.run(default * 2),
        lambda: session.run(default * 2, {default: 4}),
        lambda: session.run(default * 2, {constant: 5}),
        lambda: session.run(total, {inner: 1}),
        lambda: session.run(tf.group(x), {x: 1}),
        lambda: session.run(x),
        lambda: session.run(tf.shape(tf.placeholder(tf.float32, [2]))),
    )


def feeding_a_constant_that_set_a_shape(tf):
    shape = tf.constant([2, 1])
    y = tf.reshape(tf.constant([1, 2]), shape)
    return _outcomes(lambda: tf.Session().run(y, {shape: [2, 1]}))


def sparse_feeds_and_fetches(tf):
    x, session = tf.sparse_placeholder(tf.float32), tf.Session()
    value = tf.SparseTensorValue([[0, 1]], [2.0], [3, 3])
    doubled = tf.SparseTensor(x.indices, x.values * 2, x.dense_shape)
    slices = tf.IndexedSlices(tf.constant([1.0]), tf.constant([4]))
    results = [session.run(doubled, {x: value}), session.run([x], {x: tuple(value)})]
    results.append(session.run(slices))
    return results, _types(results), str(x.shape), str(tf.SparseTensor(*value).shape)


def callables(tf):
    x, y = tf.placeholder(tf.int32, [], name="x"), tf.placeholder(tf.int32)
    session, total = tf.Session(), x + y
    add = session.make_callable({"sum": total}, ["x:0", y])
    return _outcomes(
        lambda: add(1, [2, 3]),
        lambda: add([1], 2),
        lambda: session.make_callable(tf.constant(3))(),
        lambda: session.make_callable(tf.no_op())(),
        lambda: session.make_callable(total, x),
        lambda: session.make_callable("missing:0"),
        lambda: session.make_callable(tf.constant(3), accept_options=True)(options=tf.RunOptions()),
    )


def life_cycle(tf):
    session = tf.Session()
    results = _outcomes(lambda: session.run([]), lambda: session.run("x:0"))
    x = tf.constant(1)
    results.append(session.run(x))
    session.close()
    session.close()
    return results, _outcomes(lambda: session.run(x), lambda: session.run([]), x.eval)


def default_sessions(tf):
    x, other = tf.constant(1), tf.Graph()
    first, seen = tf.Session(), []
    with first.as_default():
        seen += [x.eval(), x.op.run(), tf.get_default_session() is first]
        with tf.Session(graph=other) as second:
            seen += [tf.get_default_graph() is other, tf.get_default_session() is second]
            seen += _outcomes(x.eval, lambda: x.eval(session=first), lambda: x.eval(session=second))
    return seen, tf.get_default_session(), first.run(x), _outcomes(lambda: second.run(x))


def interactive_sessions(tf):
    x, graph = tf.constant(1), tf.Graph()
    first = tf.InteractiveSession()
    seen = [x.eval()]
    second = tf.InteractiveSession(graph=graph)
    seen += [tf.get_default_graph() is graph, tf.constant(2).eval()]
    second.close()
    seen.append(tf.get_default_session() is first)
    first.close()
    return seen, tf.get_default_session(), tf.get_default_graph() is x.graph


def interactive_session_places_only_what_it_runs(tf):
    with tf.device("/gpu:7"):
        elsewhere = tf.placeholder(tf.int32) + 1
    session = tf.InteractiveSession()
    results = _each(session.run, [tf.constant(2), elsewhere, tf.constant(3)])
    session.close()
    return results


def bad_arguments(tf):
    return _outcomes(
        lambda: tf.Session(tf.Graph()),
        lambda: tf.Session(graph=1),
        lambda: tf.Session(config={}),
        lambda: tf.Session(config=tf.GPUOptions()),
        lambda: tf.Session(None, None, None).run(tf.constant(1)),
    )


def sessions_keep_their_own_values(tf):
    variable = tf.Variable(0)
    first, second = tf.Session(), tf.Session()
    first.run(variable.initializer)
    first.run(variable.assign_add(2))
    before = _outcomes(lambda: second.run(variable))
    second.run(variable.initializer)
    return before, first.run(variable), second.run(variable)


def placement(tf):
    def run(device, **config):
        with tf.Graph().as_default():
            with tf.device(device):
                x = tf.placeholder_with_default(1, []) + 1
            return tf.Session(config=tf.ConfigProto(**config)).run(x)

    devices = ["/cpu:0", "/cpu:1", "/gpu:7", "/job:localhost", "/cpu"]
    return [
        _each(lambda device, config=config: run(device, **config), devices)
        for config in [{}, {"allow_soft_placement": True}, {"device_count": {"CPU": 2}}]
    ]


def listed_devices(tf):
    session = tf.Session(config=tf.ConfigProto(device_count={"CPU": 2, "GPU": 0}))
    return [device.name for device in session.list_devices() if device.device_type == "CPU"]


def config_messages(tf):
    config = tf.ConfigProto(
        gpu_options=tf.GPUOptions(allow_growth=True, per_process_gpu_memory_fraction=0.25),
        device_count={"CPU": 1},
        intra_op_parallelism_threads=1,
        inter_op_parallelism_threads=2,
    )
    config.graph_options.optimizer_options.global_jit_level = tf.OptimizerOptions.OFF
    config.graph_options.rewrite_options.layout_optimizer = 2
    options = tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE, timeout_in_ms=5000)
    return _outcomes(
        lambda: [str(config), config.SerializeToString(), options.SerializeToString()],
        lambda: pickle.loads(pickle.dumps(config)) == config,
        lambda: tf.Session(config=config).run(tf.constant(1), None, options, tf.RunMetadata()),
        lambda: tf.ConfigProto(allow_growth=True),
        lambda: setattr(config, "allow_growth", True),
    )


def error_attributes(tf):
    x = tf.placeholder(tf.float32, name="x")
    try:
        tf.Session().run(x + 1)
    except tf.errors.OpError as error:
        described = type(error).__name__, error.error_code, error.op is x.op, error.node_def.name
        return described, [part in error.message for part in ("You must feed a value", "'x'")]


def error_classes(tf):
    kinds = [tf.errors.exception_type_from_error_code(code) for code in range(1, 17)]
    errors = [kind(None, None, "why") for kind in kinds]
    return [[type(error).__name__, error.error_code, str(error)] for error in errors]


def session_works_after_errors(tf):
    x, count = tf.placeholder(tf.float32), tf.Variable(0.0)
    step = count.assign_add(tf.reduce_sum(tf.matmul(x, x)))
    session = tf.Session()
    session.run(count.initializer)
    shapes = [(1, 1), (1, 2), (2, 2), (2,), (1, 1)]
    return _each(lambda shape: session.run(step, {x: np.ones(shape)}), shapes)


def threads_share_a_session(tf):
    x, count = tf.placeholder(tf.int32, [None]), tf.Variable(0)
    step = [x * 2, count.assign_add(1, use_locking=True).op]
    session, right = tf.Session(), []
    session.run(count.initializer)

    def work(size):
        runs = [session.run(step, {x: [at] * size})[0].tolist() for at in range(50)]
        right.append(runs == [[2 * at] * size for at in range(50)])

    threads = [threading.Thread(target=work, args=[1 + at % 3]) for at in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return right, session.run(count)

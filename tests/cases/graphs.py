"""Graphs, operations, names, scopes, devices and collections."""

import threading


def _outcomes(*attempts):
    """What each function returns, or the name of what it raises."""
    results = []
    for attempt in attempts:
        try:
            results.append(attempt())
        except Exception as error:
            results.append(type(error).__name__)
    return results


def _names(items):
    return [item.name for item in items]


def scope_names(tf):
    seen = []
    for name in ["a", "a", "A", "a_1", "a/", "b/c", "b", "", None, "x.y-z", "9"]:
        with tf.name_scope(name) as scope:
            seen.append([scope, tf.constant(1).name])
    return seen


def nested_scopes(tf):
    graph, seen = tf.get_default_graph(), []
    with tf.name_scope("outer") as outer:
        for name in ["inner", "inner", "_under", outer, "", None, "top/", "/x", "-"]:
            with tf.name_scope(name) as scope:
                seen.append([scope, graph.get_name_scope() or "", tf.no_op().name])
        with tf.name_scope(None, "default") as scope:
            seen.append(scope)
    return seen


def node_names(tf):
    names = ["x", "x", "x/", "y/", "y", "y/", "a b", "_a", "a:0", "é", None, "/", b"z", 3]
    return _outcomes(
        *[lambda name=name: tf.placeholder(tf.int32, name=name).name for name in names]
    )


def scope_and_node_share_names(tf):
    with tf.name_scope("layer") as scope:
        first = tf.constant(1, name=scope)
    return _names([first, tf.constant(1, name="layer")])


def scope_is_left_after_an_error(tf):
    try:
        with tf.name_scope("a"), tf.device("/cpu:0"), tf.control_dependencies([tf.no_op()]):
            tf.add(1, "b")
    except TypeError:
        pass
    op = tf.no_op()
    return op.name, op.device, op.control_inputs


def scope_follows_the_graph_of_its_values(tf):
    other = tf.Graph()
    with other.as_default():
        x = tf.constant(1)
    with tf.name_scope("s", values=[x]):
        inside = tf.constant(2)
    return inside.graph is other, inside.name, (x + 1).graph is other, tf.constant(3).graph is other


def scopes_belong_to_a_graph(tf):
    with tf.name_scope("outer"), tf.device("/cpu:0"), tf.Graph().as_default():
        x = tf.constant(1)
    return x.name, x.device


def scope_arguments(tf):
    def enter(*args, **kwargs):
        with tf.name_scope(*args, **kwargs) as scope:
            return scope

    return _outcomes(
        lambda: enter("a b"),
        lambda: enter(None, values=[]),
        lambda: enter("a", [1]),
        lambda: enter(None, "d", [None, 1]),
        lambda: tf.name_scope("n").name,
    )


def unique_names(tf):
    graph = tf.Graph()
    return [
        graph.unique_name(name, mark_as_used=mark)
        for name, mark in [("a", False), ("a", True), ("a", False), ("a_1", True), ("a", True)] * 2
    ]


def lookup(tf):
    graph, x = tf.get_default_graph(), tf.constant(1, name="x")
    keys = ["x", "x:0", "x:1", "y", "y:0", "x:a", "x:0:0", "", 3, None, x, x.op, b"x:0"]
    finders = graph.get_tensor_by_name, graph.get_operation_by_name, graph.as_graph_element
    return [
        _outcomes(*[lambda key=key, find=find: find(key).name for key in keys]) for find in finders
    ]


def mixing_graphs(tf):
    x = tf.constant(1)
    with tf.Graph().as_default() as other:
        y = tf.constant(2)
        return _outcomes(
            lambda: x + y,
            lambda: tf.add_n([x, y]),
            lambda: tf.group(x, y),
            lambda: other.as_graph_element(x),
            lambda: other.control_dependencies([x]),
            lambda: tf.identity(x).graph is x.graph,
            tf.reset_default_graph,
        )


def finalized_graph(tf):
    graph, x = tf.get_default_graph(), tf.constant(1)
    graph.finalize()
    return _outcomes(
        lambda: graph.finalized,
        lambda: x + x,
        lambda: tf.add_to_collection("a", x),
        lambda: graph.clear_collection("a"),
        lambda: tf.get_collection("a"),
        lambda: tf.Session().run(x),
        lambda: graph.version,
    )


def collections(tf):
    graph = tf.get_default_graph()
    items = [tf.constant(0, name=name) for name in ["a/x", "ab/x", "b/a/x"]]
    for item in [*items, 7]:
        tf.add_to_collection("k", item)
    tf.add_to_collections(["p", "q", "p"], 1)
    tf.add_to_collections("pq", 2)
    tf.add_to_collection(("tuple", 1), 3)
    tf.get_collection("k").clear()
    tf.get_collection_ref("made").append(4)
    graph.clear_collection("q")
    scoped = [_names(tf.get_collection("k", scope)) for scope in ["a", "a/", "", ".*/a", "x"]]
    others = [tf.get_collection(key) for key in ["p", "q", "pq", "made", ("tuple", 1), "none"]]
    return scoped, others, sorted(graph.get_all_collection_keys()), len(graph.collections)


def graph_keys(tf):
    return {key: getattr(tf.GraphKeys, key) for key in dir(tf.GraphKeys) if key[0].isupper()}


def control_dependencies(tf):
    a, b, c = (tf.constant(1, name=name) for name in "abc")
    made = []
    with tf.control_dependencies([a, a.op]):
        made += [tf.no_op(), tf.identity(a).op, tf.identity(c).op]
        with tf.control_dependencies([b]):
            made.append(tf.no_op())
            with tf.control_dependencies(None):
                made.append(tf.no_op())
                with tf.control_dependencies([c]):
                    made.append(tf.no_op())
        with tf.control_dependencies([]):
            made.append(tf.no_op())
        with tf.init_scope():
            made.append(tf.no_op())
    with tf.control_dependencies(["a:0", "b"]):
        made.append(tf.no_op())
    return [sorted(_names(op.control_inputs)) for op in made]


def bad_control_dependencies(tf):
    x = tf.constant(1)
    return _outcomes(*[lambda c=c: tf.control_dependencies(c) for c in ([None], [1], [[x]], x.op)])


def groups(tf):
    a, b = tf.constant(1, name="a"), tf.no_op(name="b")
    made = [tf.group(a, b), tf.group([a, [b]], name="g"), tf.group(), tf.group({"k": a})]
    described = [[op.name, op.type, sorted(_names(op.control_inputs))] for op in made]
    return described, _outcomes(lambda: tf.group(None), lambda: tf.group(1))


def device_names(tf):
    def placed(*devices):
        if not devices:
            return tf.no_op().device
        with tf.device(devices[0]):
            return placed(*devices[1:])

    nestings = [
        ["/cpu:0"],
        ["cpu"],
        ["/GPU:1"],
        ["/device:gpu:0"],
        ["/device:XLA_CPU:0"],
        ["/gpu:*"],
        [""],
        ["/job:ps", "/task:1", "/cpu:0"],
        ["/gpu:1", "/cpu"],
        ["/job:a/gpu:1", "/job:b"],
        ["/gpu:0", None],
        ["/gpu:0", None, "/job:a"],
        ["/gpu:0", ""],
        ["/job:a", lambda op: "/cpu:0"],
        [lambda op: "/device:CPU:0", "/job:a"],
        [lambda op: "/job:" + op.type + op.device, "/cpu:0"],
        ["/job:a", tf.DeviceSpec(device_type="GPU", device_index=2)],
        ["/tpu:0"],
        ["/gpu:x"],
        ["/cpu:0/gpu:0"],
        ["/job"],
    ]
    return _outcomes(*[lambda devices=devices: placed(*devices) for devices in nestings])


def device_specs(tf):
    spec = tf.DeviceSpec.from_string("/job:w/replica:0/task:2/gpu:1")
    merged = spec.make_merged_spec(tf.DeviceSpec(job="ps", device_index=0))
    return [
        [spec.job, spec.replica, spec.task, spec.device_type, spec.device_index],
        [merged.to_string(), spec.replace(task=None).to_string(), tf.DeviceSpec().to_string()],
        [tf.DeviceSpec(job=1, task="3", device_type="cpu").to_string()],
        spec == tf.DeviceSpec.from_string(spec.to_string()),
    ]


def colocation(tf):
    with tf.device("/cpu:0"):
        a = tf.constant(1, name="a")
    with tf.device("/gpu:0"), tf.colocate_with(a):
        b = tf.constant(2, name="b")
        with tf.colocate_with(None, ignore_existing=True):
            c = tf.constant(3, name="c")
    return [[x.device, x.op.colocation_groups()] for x in (a, b, c)]


def operations(tf):
    x = tf.placeholder(tf.float32, [None, 2], name="x")
    y = tf.matmul(x, x, transpose_b=True)
    op = y.op
    return _outcomes(
        lambda: [op.type, _names(op.inputs), _names(op.outputs), _names(op.values()), repr(op)],
        lambda: [len(op.inputs), op.inputs[-1] is x, y.value_index, _names(x.consumers())],
        lambda: [op.get_attr("transpose_b"), op.get_attr("T").name, str(x.op.get_attr("shape"))],
        lambda: op.get_attr("missing"),
        lambda: [str(op), op.node_def.attr["T"].type, list(op.node_def.input)],
    )


def tensors_in_python(tf):
    x, unknown = tf.constant([[1, 2], [3, 4]]), tf.placeholder(tf.int32)
    return _outcomes(
        lambda: bool(x),
        lambda: len(x),
        lambda: int(x),
        lambda: list(unknown),
        lambda: list(tf.constant(1)),
        lambda: list(tf.placeholder(tf.int32, [None])),
        lambda: [x == x, x == tf.identity(x), x != 1, x in {x}, x == None],  # noqa: E711
        lambda: [str(unknown), repr(unknown), repr(x), f"{x}"],
        lambda: [tf.is_tensor(x), tf.is_tensor(1), tf.is_tensor(x.op)],
    )


def copying_a_tensor(tf):
    import copy

    x = tf.constant(1)
    twin = copy.copy(x)
    return twin.name, twin.op is x.op, tf.Session().run([twin, twin + x])


def setting_shapes(tf):
    x = tf.placeholder(tf.float32)

    def refine(shape):
        x.set_shape(shape)
        return str(x.shape)

    shapes = [None, [None, None], [None, 3], tf.TensorShape([2, None]), [2, 4], [2], [-1, 3]]
    return _outcomes(*[lambda shape=shape: refine(shape) for shape in shapes])


def each_thread_has_its_own_scopes(tf):
    outer, seen = tf.get_default_graph(), []

    def look():
        op = tf.no_op()
        seen.extend([op.graph is outer, op.name, op.device, tf.get_default_session()])

    with tf.name_scope("s"), tf.device("/cpu:0"), tf.Session(graph=tf.Graph()):
        thread = threading.Thread(target=look)
        thread.start()
        thread.join()
    return seen


def threads_build_in_one_graph(tf):
    graph = tf.Graph()

    def build():
        with graph.as_default():
            for _ in range(100):
                tf.constant(1, name="c")

    threads = [threading.Thread(target=build) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return len(set(_names(graph.get_operations())))


def graph_def_text(tf):
    with tf.device("/cpu:0"):
        x = tf.placeholder(tf.int32, [None], name="x")
    with tf.control_dependencies([tf.no_op()]):
        pair = tf.identity_n([x, x])
    tf.identity_n([pair[1], tf.placeholder(tf.string)])
    return " ".join(str(tf.get_default_graph().as_graph_def(add_shapes=True)).split())


def variable_nodes(tf):
    tf.Variable([1.0, 2.0], name="v")
    return [" ".join(str(node).split()) for node in tf.get_default_graph().as_graph_def().node]

"""`Session.partial_run`, and a graph's lesser properties."""


def _outcome(function, *arguments):
    try:
        return function(*arguments)
    except Exception as error:
        return type(error).__name__


def each_feed_and_fetch_is_used_once(tf):
    x, y = tf.placeholder(tf.float32), tf.placeholder(tf.float32)
    first = x + 1
    second, other = first * y, first * 2
    session = tf.Session()
    handle = session.partial_run_setup([first, second], [x, y])
    parts = [
        (second, {x: 1}),
        (first, {x: 1}),
        (first,),
        (other,),
        (second, {x: 1, y: 1}),
        ({"a": second}, {y: 3}),
        (second,),
    ]
    return [_outcome(session.partial_run, handle, *part) for part in parts]


def effects_happen_once(tf):
    count, y = tf.Variable(0.0), tf.placeholder(tf.float32)
    noise = tf.random_uniform([2], seed=1) + count.assign_add(1)
    early, late = noise * 2, noise * y
    session = tf.Session()
    session.run(count.initializer)
    handle = session.partial_run_setup([early, late], [y])
    results = [session.partial_run(handle, early), session.partial_run(handle, late, {y: 3})]
    return [results, session.run(count)]


def gradients_of_a_late_reward(tf):
    weight, x, reward = tf.Variable(2.0), tf.placeholder(tf.float32, []), tf.placeholder(tf.float32)
    _, action = tf.while_loop(lambda i, _: i < 3, lambda i, a: (i + 1, a * weight), (0, x))
    (slope,) = tf.gradients(action * reward, weight)
    session = tf.Session()
    session.run(weight.initializer)
    handle = session.partial_run_setup([action, slope], [x, reward])
    taken = session.partial_run(handle, action, {x: 3})
    return [taken, session.partial_run(handle, slope, {reward: 0.5})]


def containers(tf):
    with tf.container("outer") as name:
        first = tf.Variable(1.0)
        with tf.get_default_graph().container(""):
            second = tf.Variable(1.0)
    return [name, [v.op.get_attr("container") for v in (first, second, tf.Variable(1.0))]]


def versions_and_tracebacks(tf):
    op = tf.no_op()
    lines = [text for _, _, function, text in op.traceback if function == "versions_and_tracebacks"]
    return [op.graph.graph_def_versions.producer, lines]

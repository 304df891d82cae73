"""HParams, the optimiser interfaces of tf.contrib, and tf.contrib.util. Recording needs SciPy."""

import numpy as np

from feeding import uniform
from weights import variables, weighted_session


def _hparams(tf):
    return tf.contrib.training.HParams(n=1, rate=0.5, on=False, kind="a", sizes=[1, 2], free=None)


def _outcome(change):
    try:
        return str(change())
    except (ValueError, KeyError) as error:
        return type(error).__name__


def hparams_parse(tf):
    texts = [
        "",
        "n=3,rate=2,on=true,kind=two words,sizes=[4, 5,6]",
        "n = -3, rate=1e-3, on=1,",
        "kind=,on=False",
        "kind=/data/a=b.txt",
        "n=1.5",
        "on=maybe",
        "n=1,n=2",
        "other=1",
        "sizes=3",
        "n=[3]",
        "n",
    ]
    return {text: _outcome(lambda text=text: _hparams(tf).parse(text)) for text in texts}


def hparams_keep_their_types(tf):
    changes = [
        {"rate": 2, "n": np.int64(4), "free": "x", "sizes": [3]},
        {"n": 2.0},
        {"n": True},
        {"on": 1},
        {"kind": 1},
        {"rate": "1"},
        {"sizes": [0.5]},
        {"other": 1},
    ]
    return [_outcome(lambda c=c: _hparams(tf).override_from_dict(c)) for c in changes]


def hparams_methods(tf):
    hparams = _hparams(tf).parse_json('{"n": 5, "sizes": [7]}')
    hparams.add_hparam("more", (1, 2))
    hparams.del_hparam("kind")
    hparams.rate = 3
    text = hparams.to_json(sort_keys=True)
    again = _outcome(lambda: hparams.add_hparam("n", 1))
    return [text, repr(hparams), "n" in hparams, hparams.get("n"), hparams.get("x", 2), again]


def _trained(tf, make_step):
    """What three steps of a small model with batch norm and a sparse gradient do."""
    rows = tf.gather(tf.get_variable("table", [3, 2]), [0, 2, 2])
    y = tf.layers.batch_normalization(rows * uniform(tf, 3, 2), training=True, center=False)
    step = make_step(tf.reduce_sum(tf.exp(y)))
    run = weighted_session(tf)
    losses = [run(step) for _ in range(3)]
    summaries = [summary.name for summary in tf.get_collection("summaries")]
    return [variables(tf), summaries, losses, run(tf.global_variables())]


def optimize_loss_by_name(tf):
    step = tf.train.get_or_create_global_step()
    return _trained(tf, lambda loss: tf.contrib.layers.optimize_loss(loss, step, 0.01, "Momentum"))


def optimize_loss_with_every_option(tf):
    tf.train.get_or_create_global_step()
    options = {
        "gradient_multipliers": {"table:0": 3.0},
        "clip_gradients": 0.5,
        "learning_rate_decay_fn": lambda rate, step: rate / 2,
        "update_ops": [],
        "summaries": tf.contrib.layers.OPTIMIZER_SUMMARIES,
        "name": "step",
    }
    optimize, kind = tf.contrib.layers.optimize_loss, tf.train.AdagradOptimizer
    return _trained(tf, lambda loss: optimize(loss, None, tf.constant(0.1), kind, **options))


def optimize_loss_with_an_unknown_optimizer(tf):
    tf.contrib.layers.optimize_loss(tf.square(tf.Variable(1.0)), None, 0.1, "adam")


def create_train_op(tf):
    options = {"clip_gradient_norm": 0.5, "gradient_multipliers": {"table": 3.0}}
    create, optimizer = tf.contrib.slim.learning.create_train_op, tf.train.AdamOptimizer(0.1)
    return _trained(tf, lambda loss: create(loss, optimizer, summarize_gradients=True, **options))


def create_train_op_stops_at_nan(tf):
    loss = tf.log(tf.Variable(-1.0))
    step = tf.contrib.training.create_train_op(loss, tf.train.GradientDescentOptimizer(0.1))
    session = tf.Session()
    session.run(tf.global_variables_initializer())
    session.run(step)


def slim_trains_and_resumes(tf):
    learning, found = tf.contrib.slim.learning, []
    for steps in 3, 5:
        with tf.Graph().as_default():
            loss = tf.exp(tf.get_variable("w", initializer=1.0))
            step = learning.create_train_op(loss, tf.train.GradientDescentOptimizer(0.1))
            found.append(learning.train(step, "logs", number_of_steps=steps, save_interval_secs=0))
        found.append(tf.train.latest_checkpoint("logs"))
    return found


def summaries_of_layers(tf):
    layers, w = tf.contrib.layers, tf.get_variable("w", [2])
    tf.add_to_collection(tf.GraphKeys.ACTIVATIONS, tf.nn.relu6(w))
    layers.summarize_activations()
    layers.summarize_tensors([w, tf.reduce_sum(w)])
    return [summary.name for summary in tf.get_collection("summaries")]


def scipy_finds_a_bounded_minimum(tf):
    a, b = tf.Variable([[3.0, -1.0]], dtype=tf.float64), tf.Variable(0.0, dtype=tf.float64)
    unused, target = tf.Variable([5.0], dtype=tf.float64), tf.placeholder(tf.float64, [])
    loss = tf.reduce_sum((a - target) ** 2) + (b - 4) ** 2
    optimizer = tf.contrib.opt.ScipyOptimizerInterface(
        loss, var_to_bounds={a: ([2.5, -9], np.inf)}, method="L-BFGS-B", options={"maxiter": 50}
    )
    losses, steps = [], []
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        optimizer.minimize(session, {target: 2}, [loss], steps.append, losses.append)
        return [session.run([a, b, unused]), losses[0], steps[-1]]


def scipy_meets_constraints(tf):
    v = tf.Variable([7.0, 7.0])
    optimizer = tf.contrib.opt.ScipyOptimizerInterface(
        tf.reduce_sum(v * v), equalities=[v[1] - 1], inequalities=[v[0] - 2], method="SLSQP"
    )
    with tf.Session() as session:
        session.run(v.initializer)
        optimizer.minimize()
        return session.run(v).round(3)


def tensor_protos(tf):
    util = tf.contrib.util
    proto = util.make_tensor_proto([1.0, 2.0], shape=[2, 1])
    return [util.make_ndarray(proto), util.constant_value(tf.constant(3))]

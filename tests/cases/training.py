"""Optimisers, schedules, moving averages and the global step."""

import numpy as np


def _session(tf):
    session = tf.Session()
    session.run(tf.global_variables_initializer())
    return session


def _state(tf, session):
    return [[v.name, v.dtype.name, session.run(v)] for v in tf.global_variables()]


def _failure(action):
    try:
        action()
    except Exception as error:
        return type(error).__name__
    return None


def _optimizers(tf):
    train, step = tf.train, tf.train.get_or_create_global_step
    return {
        "sgd": lambda: train.GradientDescentOptimizer(0.1),
        "momentum": lambda: train.MomentumOptimizer(0.1, 0.8),
        "nesterov": lambda: train.MomentumOptimizer(lambda: 0.1, 0.8, use_nesterov=True),
        "adam": lambda: train.AdamOptimizer(0.1, 0.8, 0.9, 0.01),
        "adagrad": lambda: train.AdagradOptimizer(0.1, 0.3),
        "adagrad_da": lambda: train.AdagradDAOptimizer(0.5, step(), 0.2, 0.6, 0.1),
        "adadelta": lambda: train.AdadeltaOptimizer(0.5, 0.9, 0.01),
        "rmsprop": lambda: train.RMSPropOptimizer(0.1, 0.8, 0.5, 0.01),
        "centered": lambda: train.RMSPropOptimizer(0.1, 0.8, 0.5, 0.01, centered=True),
        "ftrl": lambda: train.FtrlOptimizer(0.5, -0.5, 0.2, 1.5, 0.1),
        "ftrl_shrinkage": lambda: train.FtrlOptimizer(
            0.5, -0.3, accum_name="sum", l2_shrinkage_regularization_strength=0.2
        ),
        "proximal_sgd": lambda: train.ProximalGradientDescentOptimizer(0.1, 1.5, 0.2),
        "proximal_adagrad": lambda: train.ProximalAdagradOptimizer(0.1, 0.2, 1.5, 0.2),
    }


def _train_each(tf, dtype, make_loss):
    results = {}
    for name, make in _optimizers(tf).items():
        with tf.Graph().as_default():
            v = tf.Variable([[1, -2], [0.25, 3], [-1, 0.5]], dtype=dtype, name="v")
            rows, optimizer = tf.placeholder(tf.int32, [None]), make()
            step = optimizer.minimize(make_loss(v, rows), tf.train.get_or_create_global_step())
            session = _session(tf)
            for batch in ([2, 0, 2, 2], [1], [], [0, 1]):
                session.run(step, {rows: batch})
            own = [variable.name for variable in optimizer.variables()]
            results[name] = step.name, optimizer.get_slot_names(), own, _state(tf, session)
    return results


def dense_updates(tf):
    return _train_each(tf, tf.float32, lambda v, rows: tf.reduce_sum(v * v + v))


def sparse_updates(tf):
    return _train_each(tf, tf.float32, lambda v, rows: tf.reduce_sum(tf.gather(v, rows) ** 2))


def double_precision(tf):
    v = tf.Variable([1, 2], dtype=tf.float64)
    step, session = tf.train.AdamOptimizer(0.1).minimize(v * v), _session(tf)
    session.run(step)
    return _state(tf, session)


def half_precision(tf):
    v = tf.Variable([1, 2], dtype=tf.float16)
    gradient = tf.constant([0.5, -1], tf.float16)
    step = tf.train.MomentumOptimizer(0.25, 0.5).apply_gradients([(gradient, v)])
    session = _session(tf)
    session.run(step)
    session.run(step)
    return _state(tf, session)


def slot_names_in_scopes(tf):
    with tf.variable_scope("model"):
        w = tf.get_variable("w", [2])
        b = tf.Variable([1.0], name="b")
        tf.train.AdamOptimizer().minimize(tf.reduce_sum(w + b))
    with tf.name_scope("train"):
        shared = tf.train.AdamOptimizer(name="Opt")
        steps = [shared.minimize(tf.reduce_sum(w)), shared.minimize(tf.reduce_sum(w * b))]
    steps.append(tf.train.AdamOptimizer(name="Opt").minimize(tf.reduce_sum(b), name="again"))
    with tf.variable_scope("model", reuse=True):
        refused = _failure(lambda: tf.train.AdagradOptimizer(1).minimize(tf.reduce_sum(w)))
    return [
        [v.name for v in tf.global_variables()],
        [op.name for op in steps + tf.get_collection("train_op")],
        [shared.get_slot(w, "v").name, shared.get_slot(w, "none"), refused],
    ]


def slots_of_partitioned_and_shapeless_variables(tf):
    ones = tf.ones_initializer()
    with tf.variable_scope("s", partitioner=tf.fixed_size_partitioner(2)):
        p = tf.get_variable("p", [3], initializer=ones)
        free = tf.Variable([1.0, 2.0], validate_shape=False)
        optimizer = tf.train.RMSPropOptimizer(0.1)
        step = optimizer.minimize(tf.reduce_sum(p) + tf.reduce_sum(free))
    session = _session(tf)
    session.run(step)
    info = optimizer.get_slot(list(p)[1], "rms")._save_slice_info
    return _state(tf, session), info.full_name, info.spec


def constraint_and_var_list(tf):
    a = tf.Variable([1.0, 0.1], constraint=lambda x: tf.maximum(x, 0))
    b, unused = tf.Variable(1.0), tf.Variable(1.0)
    optimizer = tf.train.GradientDescentOptimizer(tf.constant(0.5, tf.float64))
    pairs = optimizer.compute_gradients(tf.reduce_sum(a * b), [[a], unused], grad_loss=tf.ones([]))
    step, session = optimizer.apply_gradients(iter(pairs)), _session(tf)
    session.run(step)
    return [gradient is None for gradient, _ in pairs], _state(tf, session)


def bad_uses(tf):
    optimizer = tf.train.GradientDescentOptimizer(0.1)
    results = [_failure(lambda: optimizer.minimize(tf.constant(1.0)))]
    v = tf.Variable([1.0])
    sparse = tf.IndexedSlices(tf.ones([1]), tf.constant([1]))
    outside = tf.train.MomentumOptimizer(0.1, 0.1).apply_gradients([(sparse, v)])
    stuck = tf.train.FtrlOptimizer(0.0).minimize(v)
    return results + [
        _failure(lambda: optimizer.minimize(tf.constant(1.0))),
        _failure(lambda: optimizer.minimize(tf.constant(1))),
        _failure(lambda: optimizer.apply_gradients([])),
        _failure(lambda: optimizer.apply_gradients([(None, v)])),
        _failure(lambda: optimizer.apply_gradients([(tf.ones([2]), v)])),
        _failure(lambda: tf.train.GradientDescentOptimizer([0.1, 0.2]).minimize(v)),
        _failure(lambda: tf.train.AdagradOptimizer(0.1, 0.0)),
        _failure(lambda: tf.train.FtrlOptimizer(0.1, 0.5)),
        _failure(lambda: _session(tf).run(outside)),
        _failure(lambda: _session(tf).run(stuck)),
    ]


def subclasses(tf):
    class Peak(tf.train.Optimizer):
        def _create_slots(self, var_list):
            for var in var_list:
                self._zeros_slot(var, "peak", self._name)

        def _prepare(self):
            self._rate = tf.constant(0.5)

        def _apply_dense(self, grad, var):
            peak = self.get_slot(var, "peak")
            return var.assign_sub(self._rate * grad / peak.assign(tf.maximum(peak, abs(grad))))

        def _apply_sparse(self, grad, var):
            return tf.scatter_sub(var, grad.indices, tf.square(grad.values))

    class Lazy(tf.train.AdamOptimizer):
        def _apply_sparse(self, grad, var):
            rate = self._lr_t * self._get_beta_accumulators()[0]
            return tf.scatter_sub(var, grad.indices, rate * tf.square(grad.values))

    v, table = tf.Variable([1.0, -2.0]), tf.Variable([1.0, 2.0, 3.0])
    loss = tf.reduce_sum(v * v) + tf.reduce_sum(tf.gather(table, [2, 0, 2]))
    steps = [Peak(False, "Peak").minimize(loss), Lazy(0.1).minimize(loss)]
    session = _session(tf)
    for step in steps * 2:
        session.run(step)
    return _state(tf, session)


def global_step(tf):
    before = tf.train.get_global_step()
    with tf.name_scope("ignored"):
        step = tf.train.get_or_create_global_step()
    results = [before, repr(step), tf.train.get_or_create_global_step() is step, step.trainable]
    results += [tf.train.global_step(_session(tf), step), _failure(tf.train.create_global_step)]
    with tf.Graph().as_default():
        tf.Variable(0, name="global_step")
        results.append(tf.train.get_global_step().name)
    return results


def rate_is_that_of_the_step_before_it_counts(tf):
    step, v = tf.train.get_or_create_global_step(), tf.Variable(0.0)
    rate = tf.train.exponential_decay(1.0, step, 1, 0.5)
    train = tf.train.GradientDescentOptimizer(rate).minimize(v * 1, step)
    session = _session(tf)
    return [session.run([train, rate, v]) for _ in range(3)]


def schedules(tf):
    train, step = tf.train, tf.placeholder(tf.int64, [])
    rates = [
        train.exponential_decay(0.1, step, 10, 0.5),
        train.exponential_decay(np.float64(0.1), step, 10, 0.5, staircase=True, name="rate"),
        train.natural_exp_decay(0.1, step, 10, 0.5),
        train.natural_exp_decay(0.1, step, 10, 0.5, staircase=True),
        train.inverse_time_decay(0.1, step, 10, 0.5),
        train.inverse_time_decay(0.1, step, 10, 0.5, staircase=True),
        train.polynomial_decay(0.1, step, 10),
        train.polynomial_decay(0.1, step, 10, 0.01, 0.5, cycle=True),
        train.cosine_decay(0.1, step, 20, 0.2),
        train.cosine_decay_restarts(0.1, step, 4),
        train.cosine_decay_restarts(0.1, step, 4, 1.0, 0.5, 0.1),
        train.linear_cosine_decay(0.1, step, 20, 1.5, 0.1, 0.01),
        train.noisy_linear_cosine_decay(0.1, step, 20, initial_variance=0.0),
        train.piecewise_constant(step, [3, 10], [1.0, 0.5, 0.1]),
        train.piecewise_constant_decay(step, [10], [7, 8]),
    ]
    session = tf.Session()
    values = [session.run(rates, {step: at}) for at in (0, 3, 10, 11, 25)]
    return values, [rate.dtype.name for rate in rates], rates[0].name, rates[1].name


def bad_schedules(tf):
    return [
        _failure(lambda: tf.train.piecewise_constant(1, [1, 2], [0.1, 0.2])),
        _failure(lambda: tf.train.piecewise_constant(1, [1.5], [0.1, 0.2])),
        _failure(lambda: tf.train.piecewise_constant(1, [1], [1, 0.2])),
        _failure(lambda: tf.train.exponential_decay(0.1, None, 10, 0.5)),
    ]


def moving_averages(tf):
    results = []
    for options in ({}, {"zero_debias": True}, {"num_updates": 3, "name": "avg"}):
        with tf.Graph().as_default():
            v, x = tf.Variable([1.0, 2.0], name="v"), tf.placeholder(tf.float32, [], "x")
            tf.Variable(0, trainable=False, name="other")
            average = tf.train.ExponentialMovingAverage(0.9, **options)
            before = average.average_name(v), average.average(v)
            with tf.variable_scope("s"), tf.control_dependencies([v.assign_add([x, x])]):
                update = average.apply([v, x])
            session = _session(tf)
            for value in (1, 2, 4):
                session.run(update, {x: value})
            restored = {name: var.name for name, var in average.variables_to_restore().items()}
            averaged = [var.name for var in tf.moving_average_variables()]
            results.append([before, update.name, restored, averaged, _state(tf, session)])
    return results


def moving_average_of_integers(tf):
    return _failure(lambda: tf.train.ExponentialMovingAverage(0.9).apply([tf.Variable(1)]))

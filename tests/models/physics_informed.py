"""A network that solves Burgers' equation, and learns its viscosity, from second derivatives."""

from types import SimpleNamespace

import numpy as np

SIZES = {
    "small": {"points": 16, "width": 8, "depth": 2},
    "large": {"points": 10000, "width": 20, "depth": 8},
}


def build(tf, points, width, depth):
    def network(x, t):
        with tf.variable_scope("u", reuse=tf.AUTO_REUSE):
            hidden = tf.concat([x, t], 1)
            for _ in range(depth):
                hidden = tf.layers.dense(hidden, width, tf.tanh)
            return tf.layers.dense(hidden, 1)

    x = tf.placeholder(tf.float32, [None, 1])
    t = tf.placeholder(tf.float32, [None, 1])
    viscosity = tf.exp(tf.get_variable("log_viscosity", initializer=0.0) - 2)
    u = network(x, t)
    u_x, u_t = tf.gradients(u, [x, t])
    (u_xx,) = tf.gradients(u_x, x)
    residual = u_t + u * u_x - viscosity * u_xx
    start_error = network(x, tf.zeros_like(t)) + tf.sin(np.pi * x)
    loss = tf.reduce_mean(tf.square(residual)) + tf.reduce_mean(tf.square(start_error))
    train_op = tf.train.AdamOptimizer(0.01).minimize(loss)

    def feed(step):
        random = np.random.RandomState(step)
        return {x: random.uniform(-1, 1, (points, 1)), t: random.uniform(0, 1, (points, 1))}

    return SimpleNamespace(train_op=train_op, loss=loss, outputs={"u_xx": u_xx}, feed=feed)

"""A convolutional autoencoder whose decoder is transposed convolutions."""

from types import SimpleNamespace

import numpy as np

SIZES = {
    "small": {"batch": 4, "side": 8, "width": 3, "code": 4},
    "large": {"batch": 64, "side": 28, "width": 32, "code": 32},
}


def build(tf, batch, side, width, code):
    images = tf.placeholder(tf.float32, [None, side, side, 1])
    x = tf.layers.conv2d(images, width, 3, padding="same", activation=tf.nn.leaky_relu)
    x = tf.layers.max_pooling2d(x, 2, 2)
    x = tf.layers.conv2d(x, 2 * width, 3, 2, "same", activation=tf.nn.leaky_relu)
    codes = tf.layers.dense(tf.layers.flatten(x), code)
    x = tf.layers.dense(codes, 2 * width * (side // 4) ** 2, tf.nn.elu)
    x = tf.reshape(x, [-1, side // 4, side // 4, 2 * width])
    x = tf.layers.conv2d_transpose(x, width, 3, 2, "same", activation=tf.nn.relu)
    logits = tf.layers.conv2d_transpose(x, 1, 4, 2, "same")
    loss = tf.losses.sigmoid_cross_entropy(images, logits)
    train_op = tf.train.RMSPropOptimizer(0.05).minimize(loss)

    def feed(step):
        rows, columns = np.random.RandomState(step).uniform(size=(2, batch, side))
        return {images: rows[:, :, None, None] * columns[:, None, :, None]}

    return SimpleNamespace(train_op=train_op, loss=loss, outputs={"codes": codes}, feed=feed)

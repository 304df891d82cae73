"""A residual network in slim, with batch norm, weight decay and a fed training flag."""

from types import SimpleNamespace

import numpy as np

SIZES = {
    "small": {"batch": 8, "side": 8, "widths": [4, 8], "blocks": 1},
    "large": {"batch": 64, "side": 32, "widths": [16, 32, 64], "blocks": 3},
}
CLASSES = 10


def build(tf, batch, side, widths, blocks):
    slim = tf.contrib.slim
    images = tf.placeholder(tf.float32, [None, side, side, 3])
    labels = tf.placeholder(tf.int32, [None])
    is_training = tf.placeholder(tf.bool, [])

    def block(x, width, stride):
        with tf.variable_scope(None, "block"):
            y = slim.conv2d(slim.conv2d(x, width, 3, stride), width, 3, activation_fn=None)
            if stride > 1:
                x = slim.conv2d(x, width, 1, stride, activation_fn=None, scope="shortcut")
            return tf.nn.relu(x + y)

    def network(training, reuse):
        with tf.variable_scope("resnet", reuse=reuse), slim.arg_scope(
            [slim.conv2d],
            weights_regularizer=slim.l2_regularizer(1e-3),
            normalizer_fn=slim.batch_norm,
            normalizer_params={"is_training": training, "decay": 0.9, "scale": True},
        ):
            x = slim.conv2d(images, widths[0], 3, scope="stem")
            for stage, width in enumerate(widths):
                for number in range(blocks):
                    x = block(x, width, 2 if stage and not number else 1)
            return slim.linear(tf.reduce_mean(x, [1, 2]), CLASSES, scope="logits")

    tf.losses.sparse_softmax_cross_entropy(labels, network(is_training, False))
    loss = tf.losses.get_total_loss()
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
        train_op = tf.train.MomentumOptimizer(0.02, 0.9).minimize(loss)

    def feed(step):
        random = np.random.RandomState(step)
        classes = random.randint(CLASSES, size=batch)
        tints = np.sin(np.outer(classes, [1, 2, 3]))[:, None, None]
        pixels = random.normal(size=(batch, side, side, 3)) + tints
        return {images: pixels, labels: classes, is_training: True}

    outputs = {"inferred_logits": network(False, True)}
    return SimpleNamespace(train_op=train_op, loss=loss, outputs=outputs, feed=feed)

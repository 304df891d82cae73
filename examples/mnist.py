"""Train a digit classifier. This is an ordinary TensorFlow 1 program:

    tfcore run examples/mnist.py [--model convnet] [--mnist DIR]

It draws its own digits, unless --mnist names a folder of MNIST's IDX files.
"""

import argparse
import os
import time

import numpy as np
import tensorflow as tf
from tensorflow.contrib.learn.python.learn.datasets import mnist

SIDE = 28
BATCH = 64
EPOCHS = {"mlp": 12, "convnet": 6}

# Each digit is a line through points of a 3 x 5 grid, written as column and row.
STROKES = [
    "10 01 03 14 23 21 10",
    "01 10 14",
    "01 10 21 04 24",
    "00 20 12 23 14 04",
    "24 20 03 23",
    "20 00 02 12 23 14 04",
    "20 01 03 14 23 12 03",
    "00 20 14",
    "10 01 23 14 03 21 10",
    "21 10 01 12 21 23 14",
]


def draw_digits(count, random):
    """Images and labels of digits, each with its own wobble, slant, size and position."""
    labels = random.randint(10, size=count)
    images = np.empty((count, SIDE, SIDE, 1), np.float32)
    pixels = np.arange(SIDE)
    for image, label in zip(images, labels):
        corners = np.array([[int(x) - 1, int(y) - 2] for x, y in STROKES[label].split()], float)
        corners += random.normal(0, 0.2, corners.shape)
        corners = corners @ random.normal([[5, 0], [0, 4.2]], 0.7) + random.normal(13.5, 1, 2)
        x, y = np.linspace(corners[:-1], corners[1:], 12).reshape(-1, 2).T
        ink = np.exp(-((pixels[:, None] - y) ** 2) / 2) @ np.exp(-((pixels - x[:, None]) ** 2) / 2)
        image[..., 0] = np.minimum(ink / 2, 1)
    return images, labels


def read_digits(directory, part):
    with open(os.path.join(directory, f"{part}-images-idx3-ubyte.gz"), "rb") as file:
        images = mnist.extract_images(file).astype(np.float32) / 255
    with open(os.path.join(directory, f"{part}-labels-idx1-ubyte.gz"), "rb") as file:
        return images, mnist.extract_labels(file)


def load(directory, random):
    """The training set and the test set."""
    if directory is None:
        return draw_digits(4000, random), draw_digits(1000, random)
    images, labels = read_digits(directory, "t10k")
    if os.path.exists(os.path.join(directory, "train-images-idx3-ubyte.gz")):
        return read_digits(directory, "train"), (images, labels)
    cut = len(images) * 4 // 5
    return (images[:cut], labels[:cut]), (images[cut:], labels[cut:])


def parameters(name, shape):
    with tf.variable_scope(name):
        weights = tf.get_variable("weights", shape)
        return weights, tf.get_variable("biases", shape[-1:], initializer=tf.zeros_initializer())


def dense(name, x, units):
    weights, biases = parameters(name, [x.shape[1].value, units])
    return tf.matmul(x, weights) + biases


def convolve_and_pool(name, x, channels):
    weights, biases = parameters(name, [5, 5, x.shape[3].value, channels])
    x = tf.nn.relu(tf.nn.conv2d(x, weights, [1, 1, 1, 1], "SAME") + biases)
    return tf.nn.max_pool(x, [1, 2, 2, 1], [1, 2, 2, 1], "SAME")


def build_logits(model, x, drop_rate):
    if model == "convnet":
        x = convolve_and_pool("conv2", convolve_and_pool("conv1", x, 16), 32)
    x = tf.reshape(x, [-1, x.shape[1:].num_elements()])
    x = tf.nn.dropout(tf.nn.relu(dense("hidden", x, 256)), rate=drop_rate)
    return dense("logits", x, 10)


def parse_arguments():
    parser = argparse.ArgumentParser(description="Train a digit classifier.")
    parser.add_argument("--model", choices=list(EPOCHS), default="mlp")
    parser.add_argument("--mnist", metavar="DIR", help="a folder with MNIST's gzipped IDX files")
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--logdir", help="write the graph and each epoch's loss for TensorBoard")
    options = parser.parse_args()
    if options.mnist and not os.path.exists(f"{options.mnist}/t10k-images-idx3-ubyte.gz"):
        parser.error(f"{options.mnist} has no t10k-images-idx3-ubyte.gz")
    return options


def main():
    options = parse_arguments()
    random = np.random.RandomState(0)
    (train_images, train_labels), (test_images, test_labels) = load(options.mnist, random)

    tf.set_random_seed(0)
    images = tf.placeholder(tf.float32, [None, SIDE, SIDE, 1], name="images")
    labels = tf.placeholder(tf.int64, [None], name="labels")
    drop_rate = tf.placeholder_with_default(0.0, [], name="drop_rate")
    logits = build_logits(options.model, images, drop_rate)
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits)
    loss = tf.reduce_mean(losses)
    train = tf.train.AdamOptimizer(2e-3).minimize(loss)
    correct = tf.reduce_sum(tf.cast(tf.equal(tf.argmax(logits, 1), labels), tf.int32))

    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        writer = options.logdir and tf.summary.FileWriter(options.logdir, session.graph)
        started = time.time()
        for epoch in range(1, 1 + (options.epochs or EPOCHS[options.model])):
            order = random.permutation(len(train_images))
            batch_losses = []
            for rows in order[: len(order) // BATCH * BATCH].reshape(-1, BATCH):
                feeds = {images: train_images[rows], labels: train_labels[rows], drop_rate: 0.3}
                batch_losses.append(session.run([train, loss], feeds)[1])
            mean_loss = np.mean(batch_losses)
            print(f"epoch {epoch}: loss {mean_loss:.4f} ({time.time() - started:.1f} s)")
            if writer:
                value = tf.Summary.Value(tag="loss", simple_value=mean_loss)
                writer.add_summary(tf.Summary(value=[value]), epoch)
        if writer:
            writer.close()

        right = 0
        for start in range(0, len(test_images), 250):
            rows = slice(start, start + 250)
            right += session.run(correct, {images: test_images[rows], labels: test_labels[rows]})
        print(f"test accuracy: {right / len(test_images):.2%} on {len(test_images)} images")


if __name__ == "__main__":
    main()

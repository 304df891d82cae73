"""The order in which the MNIST loader serves examples."""

import importlib

import numpy as np


def _data_set(tf, **options):
    mnist = importlib.import_module(f"{tf.__name__}.contrib.learn.python.learn.datasets.mnist")
    return mnist.DataSet(np.arange(7, dtype=np.uint8).reshape(7, 1, 1, 1), np.arange(7), **options)


def _batches(data, sizes, **options):
    return [[data.next_batch(size, **options), data.epochs_completed] for size in sizes]


def seeded(tf):
    data = _data_set(tf, seed=5)
    return _batches(data, [3, 3, 3, 5, 2, 0, 7]), data.labels


def seeded_by_the_graph(tf):
    tf.set_random_seed(3)
    return _batches(_data_set(tf), [4, 4])


def seeded_through_numpy(tf):
    data = _data_set(tf, dtype=tf.uint8, reshape=False)
    np.random.seed(1)
    return _batches(data, [7, 7, 1])


def in_order(tf):
    return _batches(_data_set(tf, dtype=tf.uint8), [5, 5, 4, 1, 9], shuffle=False)


def larger_than_an_epoch(tf):
    return _batches(_data_set(tf, dtype=tf.uint8), [20, 2, 2], shuffle=False)


def fake(tf):
    data = _data_set(tf, fake_data=True, one_hot=True)
    images, labels = data.next_batch(2, fake_data=True)
    return data.num_examples, np.shape(images), np.sum(images), labels

"""Candidate samplers, and the losses built on them."""

import numpy as np

from feeding import fed, run, uniform


def _twice(tf, fetches):
    session, feeds = tf.Session(), dict(tf.get_collection("feeds"))
    return [session.run(fetches, feeds) for _ in range(2)]


def seeded_samplers(tf):
    classes = fed(tf, [[0, 7], [3, 11]])
    samplers = [tf.nn.uniform_candidate_sampler, tf.nn.log_uniform_candidate_sampler]
    results = [f(classes, 2, 6, unique, 12, seed=5) for f in samplers for unique in (False, True)]
    return [[str(x.shape) for x in results[0]], results[0]._fields, _twice(tf, results)]


def sampling_every_class(tf):
    classes = fed(tf, [[0], [2]])
    exhaustive = tf.nn.log_uniform_candidate_sampler(classes, 1, 30, True, 30, seed=1)
    return _twice(tf, [exhaustive, tf.nn.all_candidate_sampler(classes, 1, 3, True)])


def unigram_sampler(tf):
    classes, counts = fed(tf, [[1], [4]]), [9, 1, 4, 30, 2, 7, 7]
    with open("vocab.csv", "w") as file:
        file.write("".join(f"word{at},{count}\n" for at, count in enumerate(counts)))
    sample = tf.nn.fixed_unigram_candidate_sampler
    results = [
        sample(classes, 1, 4, True, 7, distortion=0.75, unigrams=counts, seed=2),
        sample(classes, 1, 9, False, 9, num_reserved_ids=2, unigrams=counts, seed=2),
        sample(classes, 1, 9, False, 7, vocab_file="vocab.csv", seed=3),
        sample(classes % 3, 1, 9, False, 3, num_shards=2, shard=1, unigrams=counts, seed=3),
    ]
    return _twice(tf, results)


def accidental_hits(tf):
    return run(tf, tf.nn.compute_accidental_hits(fed(tf, [[1, 2], [0, 4]]), fed(tf, [4, 2, 1]), 2))


def sampled_losses(tf):
    weights, biases, x = uniform(tf, 6, 2), uniform(tf, 6, seed=1), uniform(tf, 3, 2, seed=2)
    labels = fed(tf, np.int32([[0, 5], [2, 1], [4, 0]]))
    given = tf.nn.uniform_candidate_sampler(tf.cast(labels, tf.int64), 2, 4, True, 6, seed=1)
    losses = [
        tf.nn.nce_loss(weights, biases, labels, x, 4, 6, 2, given),
        tf.nn.nce_loss(weights, biases, labels, x, 4, 6, 2, given, remove_accidental_hits=True),
        tf.nn.sampled_softmax_loss(weights, biases, labels, x, 4, 6, 2, given),
        tf.nn.sampled_softmax_loss(weights, biases, labels[:, :1], x, 3, 6, seed=4),
    ]
    gradients = [tf.gradients(loss, [weights, biases, x]) for loss in losses]
    kinds = [type(gradient).__name__ for gradient in gradients[0]]
    dense = [[tf.convert_to_tensor(gradient) for gradient in each] for each in gradients]
    return [kinds, [str(loss.shape) for loss in losses], run(tf, [losses, dense])]

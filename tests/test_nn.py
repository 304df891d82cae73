"""What TensorFlow's CPU kernels cannot answer for, checked against simpler equivalents."""

import numpy as np
import pytest

import tfcore as tf
from feeding import fed, run, uniform

pytestmark = pytest.mark.usefixtures("engine")


def assert_same_with_gradients(first, second, xs):
    got, expected = run(tf, [[y, *tf.gradients(tf.sin(y), xs)] for y in (first, second)])
    for a, b in zip(got, expected):
        np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("last, first", [("NWC", "NCW"), ("NHWC", "NCHW"), ("NDHWC", "NCDHW")])
def test_channels_first_is_channels_last_transposed(last, first):
    rank = len(last) - 2
    x, w = uniform(tf, 2, *[5, 4, 3][:rank], 2), uniform(tf, *[2] * rank, 2, 3, seed=1) / 4

    def network(x, form):
        x = tf.nn.convolution(x, w, "SAME", [2, 1, 1][:rank], data_format=form)
        x = tf.nn.max_pool_v2(x, 2, 1, "SAME", form)
        return tf.nn.avg_pool_v2(x, 3, 2, "SAME", form)

    turned = network(tf.transpose(x, [last.index(axis) for axis in first]), first)
    turned = tf.transpose(turned, [first.index(axis) for axis in last])
    assert_same_with_gradients(turned, network(x, last), [x, w])


def test_channels_first_batch_norm_and_depthwise_convolution():
    x, w, scale = uniform(tf, 2, 4, 3, 2), uniform(tf, 2, 2, 2, 2, seed=1), uniform(tf, 4, seed=2)

    def network(x, form):
        x = tf.nn.depthwise_conv2d(x, w, [2, 1], "SAME", data_format=form)
        return tf.nn.fused_batch_norm(x, scale, scale, data_format=form)[0]

    turned = tf.transpose(network(tf.transpose(x, [0, 3, 1, 2]), "NCHW"), [0, 2, 3, 1])
    assert_same_with_gradients(turned, network(x, "NHWC"), [x, w, scale])


@pytest.mark.parametrize("groups", [2, 4])
def test_grouped_convolution_is_one_convolution_per_group(groups):
    x, w = uniform(tf, 1, 4, 5, 4), uniform(tf, 2, 3, 4 // groups, 8, seed=1) / 4
    pairs = zip(tf.split(x, groups, 3), tf.split(w, groups, 3))
    separate = tf.concat([tf.nn.conv2d(*pair, [2, 1], "SAME") for pair in pairs], 3)
    assert_same_with_gradients(tf.nn.conv2d(x, w, [2, 1], "SAME"), separate, [x, w])


@pytest.mark.parametrize("convolve", [tf.nn.conv2d, tf.nn.depthwise_conv2d_native])
def test_dilation_with_strides_is_a_filter_with_holes(convolve):
    x, w = uniform(tf, 1, 7, 6, 2), uniform(tf, 2, 1, 2, 2, seed=1) / 4
    holed = tf.concat([w[:1], tf.zeros([2, 1, 2, 2]), w[1:]], 0)
    dilated = convolve(x, w, 2, "SAME", dilations=[3, 1])
    assert_same_with_gradients(dilated, convolve(x, holed, 2, "SAME"), [x, w])


def test_average_of_a_window_that_overhangs_both_edges():
    x = uniform(tf, 1, 2, 2, 1)
    mean = tf.reduce_mean(x) + tf.zeros_like(x)
    assert_same_with_gradients(tf.nn.avg_pool(x, 5, 1, "SAME"), mean, [x])


def test_padding_never_takes_the_gradient_of_a_maximum():
    x = fed(tf, np.full([1, 2, 1, 1], -np.inf))
    (gradient,) = run(tf, tf.gradients(tf.nn.max_pool(x, 3, 1, "SAME"), x))
    assert gradient.ravel().tolist() == [2, 0]


def test_sparse_cross_entropy_has_a_second_derivative():
    x, labels = uniform(tf, 2, 3), fed(tf, [2, 0])
    sparse = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=x)
    plain = -tf.reduce_sum(tf.one_hot(labels, 3) * tf.nn.log_softmax(x), 1)
    assert_same_with_gradients(*(tf.gradients(y * y, x)[0] for y in (sparse, plain)), [x])


def test_boxes_must_name_an_image():
    crops = tf.image.crop_and_resize(tf.ones([1, 2, 2, 1]), [[0, 0, 1, 1]], fed(tf, [1]), [2, 2])
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"1, which is not in \[0, 1\)"):
        run(tf, crops)


def unigram_counts(path, contents):
    path.write_bytes(contents)
    sample = tf.nn.fixed_unigram_candidate_sampler([[0, 1]], 2, 4, False, 2, vocab_file=path)
    return run(tf, sample.true_expected_count).tolist()


@pytest.mark.parametrize(
    "contents", [b'"a","1"\n,\nb,3\n', b"\xef\xbb\xbf1\r\n3", b'caf\xe9, 1 \r\r",",3\n\n']
)
def test_vocabulary_files_as_people_save_them(tmp_path, contents):
    assert unigram_counts(tmp_path / "vocab.csv", contents) == [[1, 3]]


def test_vocabulary_with_a_header_names_the_line(tmp_path):
    with pytest.raises(ValueError, match="line 1 of"):
        unigram_counts(tmp_path / "vocab.csv", b"word,count\na,1\nb,3\n")


def test_more_unique_candidates_than_can_be_drawn():
    with pytest.raises(ValueError, match="cannot draw 2 unique classes of 1"):
        tf.nn.fixed_unigram_candidate_sampler([[0]], 1, 2, True, 2, unigrams=[5, 0])

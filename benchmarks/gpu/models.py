"""Each model twice: as a TensorFlow 1 graph, and in eager PyTorch, from the same weights."""

from itertools import pairwise

import numpy as np
import torch
from torch.nn import functional

import tfcore as tf


class Model:
    """`target` is the speed that tfcore should reach, as a multiple of eager PyTorch's.

    A `resident` batch stays on the card, so that the step measures the arithmetic alone.
    """

    target = 2.0
    resident = False

    def __init__(self):
        self.random = np.random.default_rng(0)

    def matrix(self, *shape):
        return self.normal(*shape) / np.float32(np.sqrt(np.prod(shape[:-1])))

    def normal(self, *shape):
        return self.random.standard_normal(shape, np.float32)

    def layers(self, *sizes):
        return [x for a, b in pairwise(sizes) for x in (self.matrix(a, b), np.zeros(b, np.float32))]

    def torch_variants(self, weights, batch):
        """The ways to lay the model out in PyTorch. The fastest is the one compared with."""
        return {"eager": (weights, batch, self.torch_loss)}


def tf_cross_entropy(logits, labels):
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(logits=logits, labels=labels)
    return tf.reduce_mean(losses)


class Mlp(Model):
    """784-512-256-10, batch 128."""

    sizes, batch_size = (784, 512, 256, 10), 128

    def arrays(self):
        labels = self.random.integers(self.sizes[-1], size=self.batch_size)
        return self.layers(*self.sizes), [self.normal(self.batch_size, self.sizes[0]), labels]

    def tf_loss(self, weights, x, labels):
        for kernel, bias in zip(weights[:-2:2], weights[1::2]):
            x = tf.nn.relu(tf.matmul(x, kernel) + bias)
        return tf_cross_entropy(tf.matmul(x, weights[-2]) + weights[-1], labels)

    def torch_loss(self, weights, x, labels):
        for kernel, bias in zip(weights[:-2:2], weights[1::2]):
            x = torch.addmm(bias, x, kernel).relu()
        return functional.cross_entropy(torch.addmm(weights[-1], x, weights[-2]), labels)


class LargeMatmul(Mlp):
    """Four layers of 4096 x 4096, batch 4096."""

    target, resident = 0.9, True
    sizes, batch_size = (4096,) * 5, 4096


class Lstm(Model):
    """One layer of 256 units unrolled for 32 steps, 1,000 words, batch 64."""

    units, words = 256, 1000

    def arrays(self):
        weights = [self.normal(self.words, self.units)]
        weights += self.layers(2 * self.units, 4 * self.units) + self.layers(self.units, self.words)
        return weights, list(self.random.integers(self.words, size=(2, 32, 64)))

    def tf_loss(self, weights, tokens, labels):
        table, kernel, bias, out_kernel, out_bias = weights
        cell = hidden = tf.zeros([64, self.units])
        outputs = []
        for x in tf.unstack(tf.gather(table, tokens)):
            i, f, g, o = tf.split(tf.matmul(tf.concat([x, hidden], 1), kernel) + bias, 4, 1)
            cell = tf.sigmoid(f) * cell + tf.sigmoid(i) * tf.tanh(g)
            hidden = tf.sigmoid(o) * tf.tanh(cell)
            outputs.append(hidden)
        logits = tf.matmul(tf.concat(outputs, 0), out_kernel) + out_bias
        return tf_cross_entropy(logits, tf.reshape(labels, [-1]))

    def torch_loss(self, weights, tokens, labels):
        table, kernel, bias, out_kernel, out_bias = weights
        cell = hidden = table.new_zeros(64, self.units)
        outputs = []
        for x in functional.embedding(tokens, table).unbind():
            i, f, g, o = torch.addmm(bias, torch.cat([x, hidden], 1), kernel).chunk(4, 1)
            cell = f.sigmoid() * cell + i.sigmoid() * g.tanh()
            hidden = o.sigmoid() * cell.tanh()
            outputs.append(hidden)
        logits = torch.addmm(out_bias, torch.cat(outputs), out_kernel)
        return functional.cross_entropy(logits, labels.reshape(-1))


class Transformer(Model):
    """Two layers of width 128 with 4 heads, 64 tokens of 1,000 words, batch 16."""

    width, heads, length, words, batch_size = 128, 4, 64, 1000, 16

    def arrays(self):
        width = self.width
        norm = [np.ones(width, np.float32), np.zeros(width, np.float32)]
        weights = [self.normal(self.words, width), *self.layers(width, self.words)]
        for _ in range(2):
            # Keys have no use for a bias, and Adam would turn its rounding errors into steps.
            weights += [*norm, self.matrix(width, 3 * width), *self.layers(width, width)]
            weights += [*norm, *self.layers(width, 4 * width, width)]
        return weights, list(self.random.integers(self.words, size=(2, 16 * self.length)))

    def blocks(self, weights):
        return [iter(weights[at : at + 11]) for at in range(3, len(weights), 11)]

    def tf_loss(self, weights, tokens, labels):
        def norm(x):
            mean, variance = tf.nn.moments(x, [1], keep_dims=True)
            return (x - mean) * tf.rsqrt(variance + 1e-5) * next(block) + next(block)

        def dense(x):
            return tf.matmul(x, next(block)) + next(block)

        x, depth = tf.gather(weights[0], tokens), self.width // self.heads
        for block in self.blocks(weights):
            mixed = tf.matmul(norm(x), next(block))
            mixed = tf.reshape(mixed, [-1, self.length, 3, self.heads, depth])
            q, k, v = tf.unstack(tf.transpose(mixed, [2, 0, 3, 1, 4]))
            seen = tf.matmul(tf.nn.softmax(tf.matmul(q, k, transpose_b=True) * depth**-0.5), v)
            x += dense(tf.reshape(tf.transpose(seen, [0, 2, 1, 3]), [-1, self.width]))
            x += dense(tf.nn.relu(dense(norm(x))))
        return tf_cross_entropy(tf.matmul(x, weights[1]) + weights[2], labels)

    def torch_loss(self, weights, tokens, labels):
        def norm(x):
            return functional.layer_norm(x, [self.width], next(block), next(block))

        def dense(x):
            kernel, bias = next(block), next(block)
            return torch.addmm(bias, x, kernel)

        x, depth = functional.embedding(tokens, weights[0]), self.width // self.heads
        for block in self.blocks(weights):
            mixed = (norm(x) @ next(block)).reshape(-1, self.length, 3, self.heads, depth)
            seen = functional.scaled_dot_product_attention(*mixed.permute(2, 0, 3, 1, 4))
            x = x + dense(seen.transpose(1, 2).reshape(-1, self.width))
            x = x + dense(dense(norm(x)).relu())
        return functional.cross_entropy(torch.addmm(weights[2], x, weights[1]), labels)


class LargeConvolution(Model):
    """Six 3x3 layers of 64 to 256 channels with pooling, on 64 images of 64 x 64."""

    target, resident = 0.9, True
    channels, size, stride, pooled_after = (3, 64, 64, 128, 128, 256, 256), 3, 1, (1, 3)

    def arrays(self):
        weights = self.layers(self.channels[-1], 10)
        for inputs, outputs in pairwise(self.channels):
            weights += [self.matrix(self.size, self.size, inputs, outputs)]
            weights += [np.zeros(outputs, np.float32)]
        images = self.normal(64, 64, 64, self.channels[0])
        return weights, [images, self.random.integers(10, size=64)]

    def tf_loss(self, weights, x, labels):
        margin = [self.size // 2] * 2
        for at, (filters, bias) in enumerate(zip(weights[2::2], weights[3::2])):
            x = tf.nn.conv2d(x, filters, self.stride, [[0, 0], margin, margin, [0, 0]])
            x = tf.nn.relu(x + bias)
            if at in self.pooled_after:
                x = tf.nn.max_pool(x, 2, 2, "VALID")
        logits = tf.matmul(tf.reduce_mean(x, [1, 2]), weights[0]) + weights[1]
        return tf_cross_entropy(logits, labels)

    def torch_loss(self, weights, x, labels):
        for at, (filters, bias) in enumerate(zip(weights[2::2], weights[3::2])):
            x = functional.conv2d(x, filters, bias, self.stride, self.size // 2).relu()
            if at in self.pooled_after:
                x = functional.max_pool2d(x, 2)
        logits = torch.addmm(weights[1], x.mean((2, 3)), weights[0])
        return functional.cross_entropy(logits, labels)

    def torch_variants(self, weights, batch):
        def laid_out(layout):
            moved = [x.permute(3, 2, 0, 1) if x.ndim == 4 else x for x in weights]
            moved = [x.contiguous(memory_format=layout) if x.ndim == 4 else x for x in moved]
            images = batch[0].permute(0, 3, 1, 2).contiguous(memory_format=layout)
            return moved, [images, batch[1]], self.torch_loss

        return {"NCHW": laid_out(torch.contiguous_format), "NHWC": laid_out(torch.channels_last)}


class StridedConvolution(LargeConvolution):
    """Three 3x3 layers of 128 to 512 channels with stride 2, on 64 images of 64 x 64 x 64."""

    channels, stride, pooled_after = (64, 128, 256, 512), 2, ()


MODELS = {
    "mlp": Mlp,
    "lstm": Lstm,
    "transformer": Transformer,
    "large-convolution": LargeConvolution,
    "strided-convolution": StridedConvolution,
    "large-matmul": LargeMatmul,
}

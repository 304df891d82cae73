"""Time training steps on the GPU backends against eager PyTorch, all in full float32.

A step takes a batch from the host (unless it is resident), updates with Adam and fetches the loss.
The exit status is 1 if a model fails or its losses disagree. A missed target is only reported.
"""

import argparse
import statistics
import sys
import time
import traceback

import numpy as np
import torch

import tfcore as tf
from models import MODELS

LEARNING_RATE = 1e-4
# The two libraries add epsilon at different points, so it must be too small to matter.
EPSILON = 1e-12
COMPARED_STEPS = 5
WARM_UP_STEPS = 40
TIMED_SECONDS = 0.7


def measure(step):
    """The first losses, and then the median time of a step in milliseconds."""
    losses = [step() for _ in range(COMPARED_STEPS)]
    for _ in range(WARM_UP_STEPS):
        step()
    times = []
    while sum(times) < TIMED_SECONDS:
        started = time.perf_counter()
        step()
        times.append(time.perf_counter() - started)
    return losses, 1000 * statistics.median(times)


def torch_step(weights, batch, loss_of, resident):
    weights = [x.cuda().requires_grad_() for x in weights]
    batch = [x.cuda() for x in batch] if resident else batch
    optimizer = torch.optim.Adam(weights, LEARNING_RATE, eps=EPSILON, fused=True)

    def step():
        optimizer.zero_grad()
        loss = loss_of(weights, *(x.cuda() for x in batch))
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def measure_torch(model, weights, batch):
    variants = model.torch_variants(*([torch.from_numpy(x) for x in xs] for xs in (weights, batch)))
    results = [measure(torch_step(*variant, model.resident)) for variant in variants.values()]
    torch.cuda.empty_cache()
    return min(results, key=lambda result: result[1])


def measure_tfcore(model, weights, batch, backend):
    with tf.Graph().as_default(), tf.Session(backend=backend) as session:
        if model.resident:
            inputs, feeds = [tf.Variable(x, trainable=False) for x in batch], {}
        else:
            inputs = [tf.placeholder(x.dtype, x.shape) for x in batch]
            feeds = dict(zip(inputs, batch))
        loss = model.tf_loss([tf.Variable(x) for x in weights], *inputs)
        train = tf.train.AdamOptimizer(LEARNING_RATE, epsilon=EPSILON).minimize(loss)
        session.run(tf.global_variables_initializer())
        return measure(lambda: session.run([loss, train], feeds)[0])


def compare(name, backends):
    """Prints the model's row, and says whether every backend gave PyTorch's losses."""
    model = MODELS[name]()
    weights, batch = model.arrays()
    expected, baseline = measure_torch(model, weights, batch)
    cells, agrees = [name, f"{model.target:g}x", f"{baseline:.3f}"], True
    for backend in backends:
        try:
            losses, taken = measure_tfcore(model, weights, batch, backend)
            np.testing.assert_allclose(losses, expected, rtol=1e-3)
        except Exception:
            traceback.print_exc()
            cells, agrees = [*cells, "FAILED"], False
        else:
            missed = ", below target" * (baseline / taken < model.target)
            cells.append(f"{taken:.3f} ({baseline / taken:.2f}x{missed})")
    print_row(cells)
    return agrees


def print_row(cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--backends", nargs="+", default=["torch", "cupy"])
    options = parser.parse_args()
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.conv.fp32_precision = torch.backends.cuda.matmul.fp32_precision = "ieee"
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}: milliseconds per step")
    header = ["Model", "Target", "Eager PyTorch", *options.backends]
    print_row(header)
    print_row(["---"] * len(header))
    agreements = [compare(name, options.backends) for name in options.models]
    return 0 if all(agreements) else 1


if __name__ == "__main__":
    sys.exit(main())

"""Trains a model for 20 steps from fixed weights. See README.md. This must run on Python 3.7."""

import json
import os
import runpy
import sys
import zlib
from pathlib import Path

import numpy as np

MODELS = Path(__file__).resolve().parent
STEPS = 20


def names():
    return sorted(path.stem for path in MODELS.glob("*.py") if path.stem != "record")


def build(tf, name, size="small", **changes):
    defined = runpy.run_path(str(MODELS / f"{name}.py"))
    return defined["build"](tf, **dict(defined["SIZES"][size], **changes))


def weights_for(name, shape):
    """Of the usual size for training. numpy keeps RandomState's stream the same for good."""
    noise = np.random.RandomState(zlib.crc32(name.encode())).uniform(-1, 1, shape)
    if len(shape) > 1:
        return noise * np.sqrt(3 / np.prod(shape[:-1]))
    return 0.1 * noise + name.endswith("gamma")


def initialize(tf, session):
    session.run([tf.global_variables_initializer(), tf.local_variables_initializer()])
    for variable in tf.trainable_variables():
        variable.load(weights_for(variable.op.name, variable.shape.as_list()), session)


def train(tf, name):
    with tf.Graph().as_default(), tf.Session() as session:
        model = build(tf, name)
        initialize(tf, session)
        fetches = [model.loss, model.train_op]
        losses = [float(session.run(fetches, model.feed(step))[0]) for step in range(STEPS)]
        outputs = session.run(model.outputs, model.feed(STEPS))
        return {
            "variables": {
                variable.op.name: [variable.shape.as_list(), variable.dtype.base_dtype.name]
                for variable in tf.global_variables()
            },
            "trainable": [variable.op.name for variable in tf.trainable_variables()],
            "losses": losses,
            "outputs": {key: np.asarray(value).tolist() for key, value in outputs.items()},
        }


if __name__ == "__main__":
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    import tensorflow

    if tensorflow.__version__ != "1.15.5":
        sys.exit("Answers are recorded from TensorFlow 1.15.5.")
    tensorflow.compat.v1.logging.set_verbosity("ERROR")
    for argument in sys.argv[1:]:
        answers = train(tensorflow, argument)
        print(f"{argument}: loss {answers['losses'][0]:.4f} to {answers['losses'][-1]:.4f}")
        lines = [f'"{key}": {json.dumps(answers[key], allow_nan=False)}' for key in answers]
        (MODELS / f"{argument}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")

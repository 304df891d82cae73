"""Run GraphDefs in a real TensorFlow, for `oracle.py`.

This runs as a script on TensorFlow's own Python, 3.7 or later, where tfcore is not installed.
"""

from __future__ import annotations

import importlib
import os
import pickle
import signal
import sys
from typing import Any

import numpy as np

# Some of TensorFlow's kernels never return from an empty or non-finite input.
_PATIENCE_SECONDS = 30
_NO_KERNEL = (
    "No OpKernel was registered",
    "list of allowed values",
    "No registered '",
    "no supported kernel",
)


def pack(array: np.ndarray) -> tuple[str, tuple[int, ...], Any]:
    """An array as built-in types, since numpy's pickles do not carry across its versions."""
    contents = array.reshape(-1).tolist() if array.dtype == object else array.tobytes()
    return array.dtype.name, array.shape, contents


def unpack(packed: tuple[str, tuple[int, ...], Any], bfloat16: Any) -> np.ndarray:
    name, shape, contents = packed
    if name == "object":
        return np.array(contents, object).reshape(shape)
    return np.frombuffer(contents, bfloat16 if name == "bfloat16" else name).reshape(shape).copy()


def _run(tf: Any, request: dict[str, Any]) -> dict[str, Any]:
    # Otherwise an op with no CPU kernel goes to XLA, whose answers for rare dtypes are wrong.
    with tf.device("/device:CPU:0"):
        tf.import_graph_def(tf.GraphDef.FromString(request["graph"]), name="")
    find = tf.get_default_graph().as_graph_element
    fetches = [find(name) for name in request["fetches"]]
    if request["xs"]:
        xs, weights = ([find(name) for name in request[key]] for key in ("xs", "weights"))
        try:
            found = tf.gradients(fetches, xs, weights)
        except (LookupError, TypeError, NotImplementedError, ValueError):
            return {"lacks": "TensorFlow cannot build this gradient"}
        fetches = [g if g is None else tf.convert_to_tensor(g) for g in found]
    present = [tensor for tensor in fetches if tensor is not None]
    bfloat16 = tf.bfloat16.as_numpy_dtype
    feeds = {name: unpack(array, bfloat16) for name, array in request["feeds"].items()}
    config = tf.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=1)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = tf.OptimizerOptions.L0
    results = []
    with tf.Session(config=config) as session:
        session.run(request["initializers"], feeds)
        for _ in range(request["runs"]):
            values = session.run([request["target"], *present], feeds)[1:]
            results += [pack(np.array(x, object if type(x) is bytes else None)) for x in values]
    return {
        "results": results,
        "present": [tensor is not None for tensor in fetches],
        "static_shapes": [None if x.shape.ndims is None else x.shape.as_list() for x in present],
    }


def _answer(tf: Any, request: dict[str, Any]) -> dict[str, Any]:
    try:
        with tf.Graph().as_default():
            return _run(tf, request)
    except (tf.errors.OpError, ValueError) as error:
        message = str(getattr(error, "message", error))
        if "Op type not registered" in message:
            return {"lacks": "TensorFlow has no such op"}
        if any(sign in message for sign in _NO_KERNEL):
            return {"lacks": "TensorFlow has no kernel for the dtype"}
        # A ValueError is what shape inference found before the kernel could.
        return {"code": getattr(error, "error_code", 3), "message": message}


def _send(replies: Any, reply: Any) -> None:
    pickle.dump(reply, replies, protocol=4)
    replies.flush()


def _answer_all(tf: Any, replies: Any) -> None:
    requests: Any = sys.stdin.buffer
    while requests.peek(1):
        request = pickle.load(requests)
        signal.alarm(_PATIENCE_SECONDS)
        reply = _answer(tf, request)
        signal.alarm(0)
        _send(replies, {"serial": request["serial"], **reply})


def serve() -> None:
    # Whatever TensorFlow prints must stay out of the replies.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    tf = importlib.import_module("tensorflow.compat.v1")
    tf.disable_eager_execution()
    tf.logging.set_verbosity("ERROR")
    _send(replies, tf.__version__)
    # Some inputs crash TensorFlow. A fork replaces it without the seconds that importing takes.
    while os.fork():
        if not os.WIFSIGNALED(os.wait()[1]):
            return
        _send(replies, {"lacks": "TensorFlow crashed or hung"})
    _answer_all(tf, replies)
    os._exit(0)


if __name__ == "__main__":
    serve()

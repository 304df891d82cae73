"""The switches between TensorFlow 1's behaviour and TensorFlow 2's. tfcore has only the first."""

from typing import Any, NoReturn


def keep_v1_behavior() -> None:
    """What `tf.disable_v2_behavior()` and its kin ask for is always so."""


def has_v2_behavior() -> bool:
    return False


def refuse_v2_behavior(*args: Any, **kwargs: Any) -> NoReturn:
    raise NotImplementedError(
        "tfcore runs graphs in a Session, as TensorFlow 1 does by default. It has no eager "
        "execution and no other TensorFlow 2 behaviour."
    )

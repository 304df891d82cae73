"""TensorFlow 1.15's API, without TensorFlow: `import tfcore as tf`.

Names are loaded on first use, from the tables in `tfcore.names`.
"""

from typing import Any

from tfcore.names import index as _index
from tfcore.names import namespaces as _namespaces

install_as_tensorflow = _namespaces.install_as_tensorflow

_namespaces.install_finder()


def __getattr__(name: str) -> Any:
    value = globals()[name] = _index.resolve("tf", name)
    return value


def __dir__() -> list[str]:
    return [*_index.names_in("tf"), "install_as_tensorflow"]

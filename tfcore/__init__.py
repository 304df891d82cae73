"""TensorFlow 1.15's API, without TensorFlow: `import tfcore as tf`.

Names are loaded on first use, from the tables in `tfcore.names`.
"""

from typing import Any

from tfcore.names import namespaces

# Programs test TensorFlow's version here. tfcore's own is in the package metadata.
__version__ = "1.15.5"

namespaces.install_finder()


def __getattr__(name: str) -> Any:
    value = globals()[name] = namespaces.resolve("tf", name)
    return value


def __dir__() -> list[str]:
    return namespaces.names_in("tf")

"""Reading, writing and listing whole files, and the records in them with TensorFlow's errors."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from tfcore.formats import records, streams
from tfcore.formats.patterns import matching_paths
from tfcore.graph import dtypes, errors, static
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.file_errors import trying
from tfcore.graph.opdef import HostOp, no_gradient
from tfcore.graph.operation import Operation
from tfcore.graph.static import Spec, StaticShape
from tfcore.graph.tensor import Tensor

# From a file's blocks to its records.
Splitter: TypeAlias = Callable[[Iterator[bytes]], Iterator[bytes]]


def records_in(path: Any, split: Splitter = records.read, compression: str = "") -> Iterator[bytes]:
    with trying("read", path) as local:
        try:
            yield from split(streams.read_blocks(local, compression))
        except streams.DamagedFile as error:
            raise errors.DataLossError(None, None, f"The file {local!r} {error}.") from None


def as_paths(paths: Any, name: str | None = None) -> Tensor:
    """A string tensor, from anything that converts to one or from `pathlib` paths."""

    def plain(path: Any) -> Any:
        if isinstance(path, (list, tuple)):
            return list(map(plain, path))
        return os.fsencode(path) if isinstance(path, (os.PathLike, str)) else path

    return convert_to_tensor(plain(paths), dtypes.string, name)


class ReadFile(HostOp, signature="filename: string -> contents: string"):
    stateful = True
    gradient = no_gradient

    def infer(self, path: Spec) -> StaticShape:
        return static.with_rank(path.shape, 0)

    def run(self, context: Any, path: np.ndarray) -> bytes:
        with trying("read", path.item()) as local:
            return Path(local).read_bytes()


def read_file(filename: Any, name: str | None = None) -> Tensor:
    return ReadFile()(as_paths(filename), name=name)


class WriteFile(HostOp, signature="filename: string, contents: string ->"):
    stateful = True

    def infer(self, path: Spec, contents: Spec) -> list[StaticShape]:
        static.merge(path.shape, contents.shape, ())
        return []

    def run(self, context: Any, path: np.ndarray, contents: np.ndarray) -> None:
        with trying("write", path.item()) as local:
            Path(local).parent.mkdir(parents=True, exist_ok=True)
            Path(local).write_bytes(contents.item())


def write_file(filename: Any, contents: Any, name: str | None = None) -> Operation:
    return WriteFile()(as_paths(filename), contents, name=name)


class MatchingFiles(HostOp, signature="pattern: string -> filenames: string"):
    stateful = True
    gradient = no_gradient

    def infer(self, patterns: Spec) -> StaticShape:
        return (None,)

    def run(self, context: Any, patterns: np.ndarray) -> np.ndarray:
        found = []
        for pattern in patterns.flat:
            with trying("match", pattern) as local:
                found += matching_paths(local)
        return np.array(sorted(map(os.fsencode, found)), object)


def matching_files(pattern: Any, name: str | None = None) -> Tensor:
    return MatchingFiles()(as_paths(pattern), name=name)

"""Checkpoints as named, typed tensors, some of them stored in slices. Faults are `tf.errors`."""

import difflib
import glob
import math
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from tfcore.formats import bundles, protos, sorted_tables
from tfcore.formats.staging import remove_if_present
from tfcore.graph import dtypes, errors
from tfcore.graph.dtypes import DType
from tfcore.graph.file_errors import from_os_error, local_path

_MOST_MISSING_SHOWN = 5
_MOST_AXES = 64


class Part(NamedTuple):
    """A tensor in a checkpoint, or the slice of it that `spec` gives, as in "4 6 0,2:-"."""

    name: str
    spec: str
    dtype: DType

    def parsed_spec(self) -> tuple[tuple[int, ...], list[tuple[int, int]]]:
        *sizes, extents = self.spec.split()
        pairs = [("0,-1" if text == "-" else text).split(",") for text in extents.split(":")]
        return tuple(map(int, sizes)), [(int(start), int(length)) for start, length in pairs]


@contextmanager
def _as_op_errors(what_failed: str) -> Iterator[None]:
    try:
        yield
    except bundles.DamagedFileError as error:
        raise errors.DataLossError(None, None, str(error)) from None
    except OSError as error:
        raise from_os_error(error, what_failed) from None


@contextmanager
def writing(prefix: str) -> Iterator[bundles.BundleWriter]:
    with _as_op_errors(f"Cannot save the checkpoint {prefix}"):
        os.makedirs(os.path.dirname(prefix) or ".", exist_ok=True)
        with bundles.writing(prefix) as writer:
            yield writer


def write_part(writer: bundles.BundleWriter, part: Part, array: np.ndarray) -> None:
    if part.spec:
        writer.add_slice(part.name.encode(), int(part.dtype), array, *part.parsed_spec())
    else:
        writer.add(part.name.encode(), int(part.dtype), array)


def v1_files(prefix: str) -> list[str]:
    """A V1 checkpoint is a sorted table under the prefix itself, or several numbered ones."""
    found = []
    for path in [prefix, *glob.glob(f"{glob.escape(prefix)}-?????-of-?????")]:
        if os.path.isfile(path) and not path.endswith(".index"):
            with open(path, "rb") as file:
                file.seek(max(0, os.path.getsize(path) - len(sorted_tables.MAGIC)))
                found += [path] * (file.read() == sorted_tables.MAGIC)
    return found


def exists(prefix: str) -> bool:
    return os.path.isfile(f"{prefix}.index") or bool(v1_files(prefix))


def remove(prefix: str, *companions: str) -> None:
    # The index goes first: what is left after a crash is then not taken for a checkpoint.
    with _as_op_errors(f"Cannot delete the checkpoint {prefix}"):
        for path in [f"{prefix}.index", *bundles.data_files(prefix), *companions]:
            remove_if_present(path)


def advice_on_prefix(path: str) -> str:
    stem = os.path.splitext(path)[0]
    if os.path.isdir(path):
        return " That is a folder: pass tf.train.latest_checkpoint(folder)."
    return f" Pass the prefix that its files share: {stem}" if exists(stem) else ""


class CheckpointReader:
    def __init__(self, filepattern: Any) -> None:
        self._prefix = prefix = local_path(filepattern)
        with self._reading():
            if os.path.isfile(f"{prefix}.index"):
                self._bundle = bundles.BundleReader(prefix)
            elif v1_files(prefix):
                raise errors.UnimplementedError(
                    None,
                    None,
                    f"{prefix} is a V1 checkpoint, the format before TensorFlow 0.12. tfcore reads "
                    "V2: restore it in TensorFlow 1.x and save it again.",
                )
            else:
                problem = f"There is no checkpoint at {prefix}.{advice_on_prefix(prefix)}"
                raise errors.NotFoundError(None, None, problem)
        self._entries = {
            key.decode(errors="replace"): entry
            for key, entry in self._bundle.entries.items()
            if not key.startswith(b"\0")
        }

    def _reading(self) -> Any:
        return _as_op_errors(f"Cannot read the checkpoint {self._prefix}")

    def close(self) -> None:
        self._bundle.close()

    def has_tensor(self, name: str | bytes) -> bool:
        return os.fsdecode(name) in self._entries

    def get_variable_to_shape_map(self) -> dict[str, list[int]]:
        return {name: list(self._shape(name)) for name in self._entries}

    def get_variable_to_dtype_map(self) -> dict[str, DType]:
        return {name: self._dtype(name) for name in self._entries}

    def debug_string(self) -> bytes:
        kinds = protos.DataType
        return "".join(
            f"{name} ({kinds.Name(int(dtype))}) [{','.join(map(str, self._shape(name)))}]\n"
            for name, dtype in self.get_variable_to_dtype_map().items()
        ).encode()

    def get_tensor(self, name: str | bytes) -> Any:
        self.require([name := os.fsdecode(name)])
        return self.read(Part(name, "", self._dtype(name)))[()]

    def _shape(self, name: str) -> tuple[int, ...]:
        return tuple(dim.size for dim in self._entries[name].shape.dim)

    def _dtype(self, name: str) -> DType:
        try:
            return dtypes.as_dtype(self._entries[name].dtype)
        except TypeError:
            raise self._damaged(f"{name} has an unknown dtype") from None

    def _damaged(self, problem: str) -> errors.OpError:
        message = str(bundles.DamagedFileError(self._bundle.index_path, problem))
        return errors.DataLossError(None, None, message)

    def require(self, names: Iterable[str]) -> None:
        """Fail unless all of these are present."""
        wanted = dict.fromkeys(names)
        if not (missing := [name for name in wanted if name not in self._entries]):
            return
        unclaimed, lines = [name for name in self._entries if name not in wanted], []
        for name in missing[:_MOST_MISSING_SHOWN]:
            # The usual cause is a scope added or taken away.
            near = [x for x in unclaimed if x.endswith(f"/{name}") or name.endswith(f"/{x}")]
            near += difflib.get_close_matches(name, unclaimed or self._entries)
            hint = f" Near matches: {', '.join([*dict.fromkeys(near)][:3])}." if near else ""
            lines.append(f"Key {name} not found in checkpoint {self._prefix}.{hint}")
        if more := missing[_MOST_MISSING_SHOWN:]:
            lines.append(f"{len(more)} more are missing. `tfcore inspect` lists what it holds.")
        raise errors.NotFoundError(None, None, "\n".join(lines))

    def _box(self, part: Part) -> list[range]:
        """The positions that `part` covers along each axis."""
        shape, stored = self._shape(part.name), self._dtype(part.name)
        wanted_shape, extents = part.parsed_spec() if part.spec else (shape, [(0, -1)] * len(shape))
        if stored in (dtypes.variant, dtypes.resource):
            problem = f"{part.name} in {self._prefix} is a {stored.name}, which tfcore cannot read."
            raise errors.UnimplementedError(None, None, problem)
        if stored is not part.dtype or wanted_shape != shape:
            problem = (
                f"{part.name} is {stored.name} {list(shape)} in the checkpoint {self._prefix}, "
                f"but {part.dtype.name} {list(wanted_shape)} was asked for."
            )
            raise errors.InvalidArgumentError(None, None, problem)
        if min(shape, default=0) < 0 or len(shape) > _MOST_AXES:
            raise self._damaged(f"{part.name} has an impossible shape")
        if (box := _ranges(extents, shape)) is None:
            problem = f"The slice {part.spec!r} lies outside {part.name}."
            raise errors.InvalidArgumentError(None, None, problem)
        return box

    def shape_of(self, part: Part) -> tuple[int, ...]:
        return tuple(map(len, self._box(part)))

    def _slices(self, name: str) -> list[bundles.Extents]:
        return [
            [(x.start, x.length if x.HasField("length") else -1) for x in stored.extent]
            for stored in self._entries[name].slices
        ]

    def stored_parts(self) -> Iterator[Part]:
        for name, dtype in self.get_variable_to_dtype_map().items():
            spans = [":".join(f"{at},{n}" for at, n in extents) for extents in self._slices(name)]
            for spec in [" ".join([*map(str, self._shape(name)), span]) for span in spans] or [""]:
                yield Part(name, spec, dtype)

    def _pieces(self, part: Part) -> dict[bytes, list[range]]:
        """The stored pieces that `part` is made from, each with the positions that it covers."""
        name, box, shape = part.name.encode(), self._box(part), self._shape(part.name)
        slices = self._slices(part.name)
        if any(_ranges(extents, shape) is None for extents in slices):
            raise self._damaged(f"a slice of {part.name} lies outside it")
        stored = {bundles.slice_key(name, extents): extents for extents in slices}
        pieces, covered = {}, 0
        for key, extents in (stored or {name: [(0, -1)] * len(shape)}).items():
            held = _ranges(extents, shape) or []
            if key not in self._bundle.entries:
                raise self._damaged(f"a slice of {part.name} is missing")
            if self._bundle.check_size(key, part.dtype.numpy) != tuple(map(len, held)):
                raise self._damaged(f"a slice of {part.name} has the wrong shape")
            if shared := math.prod(map(len, _overlap(held, box))):
                pieces[key] = held
                covered += shared
        if covered != math.prod(map(len, box)):
            problem = f"The checkpoint {self._prefix} holds only some slices of {part.name}."
            raise errors.InvalidArgumentError(None, None, problem)
        return pieces

    def verify(self, part: Part) -> None:
        """Raise whatever reading these numbers would, without keeping them."""
        with self._reading():
            for key in self._pieces(part):
                self._bundle.verify(key, part.dtype.numpy)

    def read(self, part: Part, out: np.ndarray | None = None) -> np.ndarray:
        with self._reading():
            box, pieces, dtype = self._box(part), self._pieces(part), part.dtype.numpy
            if list(pieces.values()) == [box]:
                return self._bundle.read(next(iter(pieces)), dtype, out)
            out = np.zeros(tuple(map(len, box)), dtype) if out is None else out
            for key, held in pieces.items():
                shared = _overlap(held, box)
                out[_within(shared, box)] = self._bundle.read(key, dtype)[_within(shared, held)]
            return out


def _ranges(extents: bundles.Extents, shape: tuple[int, ...]) -> list[range] | None:
    """None if the extents do not lie within the shape."""
    box = [range(at, size if n < 0 else at + n) for (at, n), size in zip(extents, shape)]
    fits = all(0 <= x.start <= x.stop <= size for x, size in zip(box, shape))
    return box if fits and len(extents) == len(shape) else None


def _overlap(first: list[range], second: list[range]) -> list[range]:
    return [range(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(first, second)]


def _within(inner: list[range], outer: list[range]) -> tuple[slice, ...]:
    return tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(inner, outer))

"""The ops of readers, which take file names from a queue and give the files' records."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from tfcore.formats import records, streams
from tfcore.graph import errors
from tfcore.graph.static import Spec, StaticShape
from tfcore.ops.inputs.files import records_in
from tfcore.ops.inputs.queues import InputOp, Resource
from tfcore.ops.inputs.turns import Turns

# A key and a value.
Record = tuple[bytes, bytes]


class Reader:
    def __init__(self, records_of: Callable[[bytes], Iterator[Record]], is_whole: bool) -> None:
        self._is_whole = is_whole
        self._records_of = records_of
        self._turns = Turns()
        self.reset()

    def reset(self) -> None:
        self.records_produced = self.files_completed = 0
        self._current: Iterator[Record] | None = None
        self._failure: errors.OpError | None = None

    def read(self, context: Any, queue: Any, most: int) -> list[Record]:
        """At least one record, and none from a further file."""
        self._turns.take(context)
        try:
            return self._read(context, queue, most)
        finally:
            self._turns.give_back()

    def _read(self, context: Any, queue: Any, most: int) -> list[Record]:
        found: list[Record] = []
        while not found:
            if failure := self._failure:
                self._failure = None
                raise failure
            if self._current is None:
                name, *others = queue.take(context, 1)[0]
                if others or not isinstance(name, bytes):
                    raise ValueError("needs a queue of single file names")
                self._current = self._records_of(name)
            try:
                found.extend(itertools.islice(self._current, most))
            except errors.OpError as error:
                # The good records before it come first.
                self._failure = error
            if len(found) < most or self._is_whole:
                self._current = None
                self.files_completed += 1
        self.records_produced += len(found)
        return found


class IdentityReaderV2(Resource, signature="-> reader_handle: resource"):
    def records_of(self, name: bytes) -> Iterator[Record]:
        yield name, name

    def create(self, name: str) -> Reader:
        return Reader(self.records_of, type(self) in (IdentityReaderV2, WholeFileReaderV2))


class WholeFileReaderV2(IdentityReaderV2):
    def records_of(self, name: bytes) -> Iterator[Record]:
        yield name, b"".join(records_in(name, iter))


class TextLineReaderV2(IdentityReaderV2):
    skip_header_lines: int = 0

    def records_of(self, name: bytes) -> Iterator[Record]:
        for number, line in enumerate(records_in(name, streams.lines), 1):
            if number > self.skip_header_lines:
                yield b"%s:%d" % (name, number), line


class FixedLengthRecordReaderV2(IdentityReaderV2):
    record_bytes: int
    header_bytes: int = 0
    footer_bytes: int = 0
    hop_bytes: int = 0
    encoding: str = ""

    def infer(self) -> StaticShape:
        if min(self.record_bytes - 1, self.header_bytes, self.footer_bytes, self.hop_bytes) < 0:
            raise ValueError("needs record_bytes above 0, and no negative size")
        streams.check_compression(self.encoding)
        return ()

    def records_of(self, name: bytes) -> Iterator[Record]:
        split = partial(
            streams.fixed_records,
            size=self.record_bytes,
            header=self.header_bytes,
            footer=self.footer_bytes,
            hop=self.hop_bytes or self.record_bytes,
            is_exact=False,
        )
        for number, record in enumerate(records_in(name, split, self.encoding)):
            yield b"%s:%d" % (name, number), record


class TFRecordReaderV2(IdentityReaderV2):
    compression_type: str = ""

    def records_of(self, name: bytes) -> Iterator[Record]:
        offset = 0
        for record in records_in(name, compression=self.compression_type):
            yield b"%s:%d" % (name, offset), record
            offset += len(record) + records.FRAMING_BYTES


class ReaderReadV2(
    InputOp,
    signature="reader_handle: resource, queue_handle: resource -> key: string, value: string",
):
    def run(self, context: Any, reader: np.ndarray, queue: np.ndarray) -> list[bytes]:
        return list(reader.item().read(context, queue.item(), 1)[0])


class ReaderReadUpToV2(
    InputOp,
    signature="""reader_handle: resource, queue_handle: resource, num_records: int64
        -> keys: string, values: string""",
):
    def infer(self, *inputs: Spec) -> list[StaticShape]:
        return [(None,), (None,)]

    def run(self, context: Any, reader: Any, queue: Any, most: np.ndarray) -> list[Any]:
        if most.item() < 1:
            return [(), ()]
        return list(zip(*reader.item().read(context, queue.item(), most.item())))


class ReaderResetV2(InputOp, signature="reader_handle: resource ->"):
    def run(self, context: Any, reader: np.ndarray) -> None:
        reader.item().reset()


class ReaderNumRecordsProducedV2(
    InputOp, signature="reader_handle: resource -> records_produced: int64"
):
    def run(self, context: Any, reader: np.ndarray) -> int:
        return reader.item().records_produced


class ReaderNumWorkUnitsCompletedV2(
    InputOp, signature="reader_handle: resource -> units_completed: int64"
):
    def run(self, context: Any, reader: np.ndarray) -> int:
        return reader.item().files_completed

"""`tf.TFRecordReader` and the other readers."""

from typing import Any, NamedTuple

from tfcore.api.data.tf_records import TFRecordOptions
from tfcore.graph.operation import Operation
from tfcore.graph.tensor import Tensor
from tfcore.ops.inputs import readers


class ReaderRead(NamedTuple):
    key: Tensor
    value: Tensor


class ReaderReadUpTo(NamedTuple):
    keys: Tensor
    values: Tensor


class ReaderBase:
    def __init__(self, reader_ref: Tensor, supports_serialize: bool = False) -> None:
        self.reader_ref = reader_ref
        self.supports_serialize = supports_serialize

    def read(self, queue: Any, name: str | None = None) -> ReaderRead:
        handle = getattr(queue, "queue_ref", queue)
        return ReaderRead(*readers.ReaderReadV2()(self.reader_ref, handle, name=name))

    def read_up_to(self, queue: Any, num_records: Any, name: str | None = None) -> ReaderReadUpTo:
        inputs = self.reader_ref, getattr(queue, "queue_ref", queue), num_records
        return ReaderReadUpTo(*readers.ReaderReadUpToV2()(*inputs, name=name))

    def num_records_produced(self, name: str | None = None) -> Tensor:
        return readers.ReaderNumRecordsProducedV2()(self.reader_ref, name=name)

    def num_work_units_completed(self, name: str | None = None) -> Tensor:
        return readers.ReaderNumWorkUnitsCompletedV2()(self.reader_ref, name=name)

    def reset(self, name: str | None = None) -> Operation:
        return readers.ReaderResetV2()(self.reader_ref, name=name)


class IdentityReader(ReaderBase):
    def __init__(self, name: str | None = None) -> None:
        super().__init__(readers.IdentityReaderV2()(name=name))


class WholeFileReader(ReaderBase):
    def __init__(self, name: str | None = None) -> None:
        super().__init__(readers.WholeFileReaderV2()(name=name))


class TextLineReader(ReaderBase):
    def __init__(self, skip_header_lines: int | None = None, name: str | None = None) -> None:
        reader = readers.TextLineReaderV2(skip_header_lines=skip_header_lines or 0)
        super().__init__(reader(name=name))


class FixedLengthRecordReader(ReaderBase):
    def __init__(
        self,
        record_bytes: int,
        header_bytes: int | None = None,
        footer_bytes: int | None = None,
        hop_bytes: int | None = None,
        name: str | None = None,
        encoding: str | None = None,
    ) -> None:
        reader = readers.FixedLengthRecordReaderV2(
            record_bytes=int(record_bytes),
            header_bytes=int(header_bytes or 0),
            footer_bytes=int(footer_bytes or 0),
            hop_bytes=int(hop_bytes or 0),
            encoding=encoding or "",
        )
        super().__init__(reader(name=name))


class TFRecordReader(ReaderBase):
    def __init__(self, name: str | None = None, options: Any = None) -> None:
        compression = TFRecordOptions.get_compression_type_string(options)
        super().__init__(readers.TFRecordReaderV2(compression_type=compression)(name=name))

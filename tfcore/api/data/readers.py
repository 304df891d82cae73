"""The datasets that read files."""

from typing import Any

from tfcore.api.data.dataset import Dataset, counted
from tfcore.api.data.structure import TensorSpec
from tfcore.graph import dtypes
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.tensor import Tensor
from tfcore.ops import shaping
from tfcore.ops.inputs import files, sources
from tfcore.ops.inputs.datasets import stage


class _FileDataset(Dataset):
    """`buffer_size` changes no result, and is not used."""

    def _read(self, stream: Any, filenames: Any, compression: Any, cycle: Any, *more: Any) -> None:
        compression = convert_to_tensor("" if compression is None else compression, dtypes.string)

        def records_of(paths: Tensor) -> Dataset:
            tensor = stage(type(self).__name__, stream, paths, compression, *more)
            return Dataset(tensor, TensorSpec((), dtypes.string))

        if isinstance(filenames, Dataset):
            if filenames.output_types is not dtypes.string:
                raise TypeError("`filenames` must be a dataset of strings.")
            dataset = filenames.interleave(records_of, 1 if cycle is None else cycle)
        elif cycle is None:
            dataset = records_of(files.as_paths(filenames))
        else:
            paths = shaping.reshape(files.as_paths(filenames), [-1])
            dataset = Dataset.from_tensor_slices(paths).interleave(records_of, cycle)
        super().__init__(dataset._variant_tensor, dataset.element_spec)


class TFRecordDataset(_FileDataset):
    def __init__(
        self,
        filenames: Any,
        compression_type: Any = None,
        buffer_size: Any = None,
        num_parallel_reads: Any = None,
    ) -> None:
        self._read(sources.tf_records, filenames, compression_type, num_parallel_reads)


class TextLineDataset(_FileDataset):
    def __init__(
        self,
        filenames: Any,
        compression_type: Any = None,
        buffer_size: Any = None,
        num_parallel_reads: Any = None,
    ) -> None:
        self._read(sources.text_lines, filenames, compression_type, num_parallel_reads)


class FixedLengthRecordDataset(_FileDataset):
    def __init__(
        self,
        filenames: Any,
        record_bytes: Any,
        header_bytes: Any = None,
        footer_bytes: Any = None,
        buffer_size: Any = None,
        compression_type: Any = None,
        num_parallel_reads: Any = None,
    ) -> None:
        sizes = (
            counted(record_bytes, "record_bytes", 1),
            counted(0 if header_bytes is None else header_bytes, "header_bytes", 0),
            counted(0 if footer_bytes is None else footer_bytes, "footer_bytes", 0),
        )
        stream = sources.fixed_length_records
        self._read(stream, filenames, compression_type, num_parallel_reads, *sizes)

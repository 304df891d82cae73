"""IDX files of unsigned bytes, the format of MNIST."""

import gzip
import math
import struct
import zlib

import numpy as np

_GZIP_MAGIC = b"\x1f\x8b"
_UNSIGNED_BYTES = b"\x00\x00\x08"


def parse(contents: bytes, rank: int) -> np.ndarray:
    """Browsers often unpack a .gz file as they save it, so the contents may be gzipped or not."""
    if contents.startswith(_GZIP_MAGIC):
        try:
            contents = gzip.decompress(contents)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"it is damaged or cut short ({error})") from None
    header = struct.Struct(f">4x{rank}I")
    if len(contents) < header.size or not contents.startswith(_UNSIGNED_BYTES + bytes([rank])):
        raise ValueError(f"it is not an IDX file of rank {rank} (it starts with {contents[:16]!r})")
    shape = header.unpack_from(contents)
    values = np.frombuffer(contents, np.uint8, offset=header.size)
    if values.size != math.prod(shape):
        raise ValueError(f"its header gives the shape {shape}, but it holds {values.size} values")
    return values.reshape(shape).copy()

"""TFRecord framing: each record is its length and its bytes, each followed by a checksum."""

import struct
from collections.abc import Iterator

import google_crc32c

from tfcore.formats.streams import DamagedFile, extended

_HEADER = struct.Struct("<QI")
_MOST_HEADERS = 4096
FRAMING_BYTES = _HEADER.size + 4


def masked_crc(data: bytes) -> int:
    """CRC-32C, rotated and offset, as all of TensorFlow's files store it."""
    return mask(google_crc32c.value(data))


def mask(crc: int) -> int:
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


def frame(payload: bytes) -> bytes:
    parts = struct.pack("<Q", len(payload)), payload
    return b"".join(part + struct.pack("<I", masked_crc(part)) for part in parts)


def read(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """The records in a file's blocks. Memory follows the bytes that exist, not a length's claim."""
    crc, stored_crc = google_crc32c.value, struct.Struct("<I").unpack_from
    data, at, offset = b"", 0, 0
    # Headers that have passed their check. Most files have few different ones.
    lengths: dict[bytes, int] = {}
    while True:
        length = lengths.get(data[at : at + _HEADER.size])
        if length is None or at + length + FRAMING_BYTES > len(data):
            if len(data) - at < _HEADER.size:
                data, at, offset = extended(data[at:], _HEADER.size, blocks), 0, offset + at
                if not data:
                    return
            length = _checked_length(header := data[at : at + _HEADER.size], offset + at)
            if len(lengths) < _MOST_HEADERS:
                lengths[header] = length
            if len(data) - at < (size := length + FRAMING_BYTES):
                data, at, offset = extended(data[at:], size, blocks), 0, offset + at
                if len(data) < size:
                    raise DamagedFile(f"has a truncated record at {offset}")
        end = at + _HEADER.size + length
        payload = data[end - length : end]
        if mask(crc(payload)) != stored_crc(data, end)[0]:
            raise DamagedFile(f"has a corrupted record at {offset + at}")
        yield payload
        at += length + FRAMING_BYTES


def _checked_length(header: bytes, offset: int) -> int:
    if len(header) < _HEADER.size:
        raise DamagedFile(f"has a truncated record at {offset}")
    length, checksum = _HEADER.unpack(header)
    if masked_crc(header[:8]) != checksum:
        hint = "" if offset else ": it is not a TFRecord file, or it needs its compression type"
        raise DamagedFile(f"has a corrupted record at {offset}{hint}")
    return length

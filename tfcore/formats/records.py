"""TFRecord framing: each record is its length and its bytes, each followed by a checksum."""

import struct

import google_crc32c


def masked_crc(data: bytes) -> int:
    """CRC-32C, rotated and offset, as all of TensorFlow's files store it."""
    crc = google_crc32c.value(data)
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


def frame(payload: bytes) -> bytes:
    parts = struct.pack("<Q", len(payload)), payload
    return b"".join(part + struct.pack("<I", masked_crc(part)) for part in parts)

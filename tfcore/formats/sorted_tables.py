"""The sorted table that is a checkpoint's index: checksummed blocks of keys and values."""

import os
import struct
from collections.abc import Iterator, Mapping, Sequence

from tfcore.formats.records import masked_crc

MAGIC = struct.pack("<Q", 0xDB4775248B80FB57)
_FOOTER_SIZE = 48
_BLOCK_SIZE = 256 << 10
_RESTART_INTERVAL = 16
# Keys share prefixes, so without a limit a small table could unpack to any size.
_LONGEST_KEY = 4096


def varint(number: int) -> bytes:
    encoded = bytearray()
    while number >= 0x80:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*encoded, number])


def read_varints(data: bytes, at: int, count: int) -> tuple[list[int], int]:
    """The numbers, and the position after them."""
    numbers = []
    for _ in range(count):
        number = 0
        for shift in range(0, 77, 7):
            if at >= len(data) or shift == 70:
                raise ValueError("a number in it is cut short")
            number |= (data[at] & 0x7F) << shift
            at += 1
            if data[at - 1] < 0x80:
                break
        numbers.append(number)
    return numbers, at


def _block(entries: Sequence[tuple[bytes, bytes]], interval: int) -> bytes:
    block, restarts, previous = bytearray(), [0], b""
    for number, (key, value) in enumerate(entries):
        if number and number % interval == 0:
            restarts.append(len(block))
            previous = b""
        shared = len(os.path.commonprefix([previous, key]))  # noqa: RUF071
        block += b"".join(map(varint, (shared, len(key) - shared, len(value))))
        block += key[shared:] + value
        previous = key
    return bytes(block) + struct.pack(f"<{len(restarts) + 1}I", *restarts, len(restarts))


def _short_successor(key: bytes) -> bytes:
    at = len(key) - len(key.lstrip(b"\xff"))
    return key if at == len(key) else key[:at] + bytes([key[at] + 1])


def build(entries: Mapping[bytes, bytes]) -> bytes:
    table = bytearray()

    def add(block: bytes) -> bytes:
        handle = varint(len(table)) + varint(len(block))
        table.extend(block + b"\0" + struct.pack("<I", masked_crc(block + b"\0")))
        return handle

    index, pending, size = [], [], 0
    for number, (key, value) in enumerate(sorted(entries.items()), 1):
        if len(key) > _LONGEST_KEY:
            raise ValueError(f"the name {key[:60]!r}... is longer than {_LONGEST_KEY} bytes")
        pending.append((key, value))
        size += len(key) + len(value)
        if size >= _BLOCK_SIZE or number == len(entries):
            bound = _short_successor(key) if number == len(entries) else key
            index.append((bound, add(_block(pending, _RESTART_INTERVAL))))
            pending, size = [], 0
    handles = add(_block([], 1)) + add(_block(index, 1))
    return bytes(table) + handles.ljust(_FOOTER_SIZE - len(MAGIC), b"\0") + MAGIC


def _entries(table: bytes, offset: int, size: int) -> Iterator[tuple[bytes, bytes]]:
    end = offset + size
    if size < 4 or end + 5 > len(table):
        raise ValueError("a block lies outside the file")
    if (masked_crc(table[offset : end + 1]),) != struct.unpack_from("<I", table, end + 1):
        raise ValueError("a block's checksum does not match")
    if table[end]:
        raise ValueError("it is compressed, which no TensorFlow 1 Saver does")
    (restarts,) = struct.unpack_from("<I", table, end - 4)
    at, end, key = offset, end - 4 * (restarts + 1), b""
    while at < end:
        (shared, unshared, length), at = read_varints(table, at, 3)
        if shared > len(key) or shared + unshared > _LONGEST_KEY or at + unshared + length > end:
            raise ValueError("an entry does not fit its block")
        key = key[:shared] + table[at : at + unshared]
        at += unshared + length
        yield key, table[at - length : at]


def parse(table: bytes) -> dict[bytes, bytes]:
    if len(table) < _FOOTER_SIZE or not table.endswith(MAGIC):
        raise ValueError("it is cut short, or is not a checkpoint's index")
    (_, _, offset, size), _ = read_varints(table, len(table) - _FOOTER_SIZE, 4)
    entries: dict[bytes, bytes] = {}
    reached = 0
    for _, handle in _entries(table, offset, size):
        (offset, size), _ = read_varints(handle, 0, 2)
        if offset < reached:
            raise ValueError("its blocks overlap")
        entries.update(_entries(table, offset, size))
        reached = offset + size
    return entries

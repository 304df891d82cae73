"""A generated kernel, with all that it takes to launch it but the addresses."""

from collections.abc import Sequence
from typing import NamedTuple

THREADS = 256


class Launch(NamedTuple):
    """`code` is a kernel's parameter list and body. It is made of numbers and fixed text only.

    The parameters are one pointer for each buffer, moved by its entry in `offsets` (bytes), and
    then the 64-bit `numbers`.
    """

    code: str
    blocks: int
    threads: int = THREADS
    offsets: Sequence[int] = ()
    numbers: Sequence[int] = ()


def parts_to_cover(size: int, part: int = THREADS) -> int:
    return -(-size // part)


def power_of_two_from(number: int) -> int:
    return 1 << (number - 1).bit_length()


def kernel_code(parameters: Sequence[str], lines: Sequence[str]) -> str:
    return f"({', '.join(parameters)}) {{\n  " + "\n  ".join(lines) + "\n}\n"

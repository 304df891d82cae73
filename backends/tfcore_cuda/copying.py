"""Many copies on the card in one launch, which costs the host no more than one of them would."""

from collections.abc import Sequence
from functools import cache

from tfcore_cuda.launches import THREADS, Launch, kernel_code, parts_to_cover

MOST_COPIES = 32
_CHUNK = 16


def copies_launch(sizes: Sequence[int]) -> Launch:
    """The buffers are all the targets, and then all the sources. `sizes` count bytes."""
    chunks = sum(parts_to_cover(size, _CHUNK) for size in sizes)
    return Launch(_code(len(sizes)), parts_to_cover(chunks), numbers=sizes)


@cache
def _code(count: int) -> str:
    kinds = "u8* to", "u8* from", "i64 size"
    lines = [
        f"struct alignas({_CHUNK}) Chunk {{ u64 words[{_CHUNK // 8}]; }};",
        f"i64 at = ((i64)blockIdx.x * {THREADS} + threadIdx.x) * {_CHUNK}, left = 0;",
        "u8 *to = 0, *from = 0;",
    ]
    for copy in range(count):
        lines += [
            f"if (at >= 0) to = to{copy} + at, from = from{copy} + at, left = size{copy} - at;",
            f"at -= (size{copy} + {_CHUNK - 1}) & -{_CHUNK};",
        ]
    lines += [
        f"if (left >= {_CHUNK} && ((u64)to | (u64)from) % {_CHUNK} == 0)",
        "  *(Chunk*)to = *(Chunk*)from;",
        f"else for (i32 byte = 0; byte < left && byte < {_CHUNK}; ++byte) to[byte] = from[byte];",
    ]
    return kernel_code([f"{kind}{copy}" for kind in kinds for copy in range(count)], lines)

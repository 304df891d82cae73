"""The `random_bits` primitive as one kernel."""

from tfcore_cuda.launches import THREADS, Launch, kernel_code, parts_to_cover

_CODE = kernel_code(
    ["const u64* state", "u32* words", "u64 blocks"],
    [
        f"u64 at = (u64)blockIdx.x * {THREADS} + threadIdx.x;",
        "if (at >= blocks) return;",
        "u64 key = state[0], stream = state[1], block = state[2] + at;",
        "u32 first = block, second = block >> 32, third = stream, fourth = stream >> 32;",
        "for (u32 turn = 0; turn < 10; ++turn) {",
        "  u64 a = (u64)first * 0xD2511F53u, b = (u64)third * 0xCD9E8D57u;",
        "  first = (u32)(b >> 32) ^ second ^ ((u32)key + turn * 0x9E3779B9u);",
        "  third = (u32)(a >> 32) ^ fourth ^ ((u32)(key >> 32) + turn * 0xBB67AE85u);",
        "  second = b, fourth = a;",
        "}",
        "words += 4 * at;",
        "words[0] = first, words[1] = second, words[2] = third, words[3] = fourth;",
    ],
)


def random_bits_launch(blocks: int) -> Launch:
    """The buffers are the state and the result."""
    return Launch(_CODE, parts_to_cover(blocks), numbers=(blocks,))

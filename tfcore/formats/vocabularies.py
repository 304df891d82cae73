"""Vocabulary files: one entry on each line."""

import codecs


def read_lines(path: str, count: int | None = None) -> list[bytes]:
    """The first `count` lines, or all. They stay bytes, so that they match in any encoding."""
    with open(path, "rb") as file:
        contents = file.read().removeprefix(codecs.BOM_UTF8).rstrip(b"\r\n")
    if contents.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise ValueError(f"cannot read {path}, which is in UTF-16: save it as UTF-8")
    if not contents:
        raise ValueError(f"found no entries in {path}")
    # Among line feeds, a lone carriage return is part of an entry. To split there would shift ids.
    ending = b"\n" if b"\n" in contents else b"\r"
    lines = [line.rstrip(b"\r") for line in contents.split(ending)[:count]]
    if b"" in lines:
        raise ValueError(f"found that line {lines.index(b'') + 1} of {path} is empty")
    if count is not None and len(lines) < count:
        raise ValueError(f"needs {count} entries (vocab_size), but {path} has {len(lines)}")
    return lines

"""Protobuf messages as files, binary or text."""

import os
from typing import Any

from google.protobuf import text_format
from google.protobuf.message import DecodeError, EncodeError

from tfcore.formats.staging import write_atomically
from tfcore.graph import errors
from tfcore.graph.file_errors import from_os_error

# No protobuf library reads a larger message.
LARGEST_MESSAGE = 2**31 - 1


class TooLargeError(ValueError):
    def __init__(self, path: str) -> None:
        super().__init__(
            f"Cannot write {path}: a graph cannot be larger than 2GB. Feed large arrays, or load "
            "them into variables, instead of making them constants."
        )


def write_message(path: str, message: Any, as_text: bool) -> None:
    try:
        contents = message.SerializeToString(deterministic=True)
    except EncodeError:
        raise TooLargeError(path) from None
    if len(contents) > LARGEST_MESSAGE:
        raise TooLargeError(path)
    if as_text:
        contents = text_format.MessageToString(message, as_utf8=False).encode()
    try:
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        write_atomically(path, contents)
    except OSError as error:
        raise from_os_error(error, f"Cannot write {path}") from None


def read_message(path: str, kind: Any) -> Any:
    try:
        with open(path, "rb") as file:
            contents = file.read()
    except OSError as error:
        raise from_os_error(error, f"Cannot read {path}") from None
    # Text goes first, since a short text can happen to be a valid binary message.
    try:
        return text_format.Parse(contents.decode("utf-8-sig"), kind())
    except (UnicodeDecodeError, text_format.ParseError, RecursionError) as error:
        as_text = f"; as text, {error!s:.200}" * isinstance(error, text_format.ParseError)
    try:
        return kind.FromString(contents)
    except DecodeError:
        raise damaged(path, kind, as_text) from None


def damaged(path: str, kind: Any, detail: str = "") -> errors.OpError:
    problem = f"{path} is damaged, cut short or not a {kind.__name__}{detail}."
    return errors.DataLossError(None, None, problem)

"""`tf.train.summary_iterator`."""

import os
from collections.abc import Iterator
from typing import Any

from google.protobuf.message import DecodeError

from tfcore.formats import protos
from tfcore.graph import errors
from tfcore.ops.inputs.files import records_in


def summary_iterator(path: Any) -> Iterator[Any]:
    """The `Event` messages of one event file."""
    try:
        yield from map(protos.Event.FromString, records_in(path))
    except DecodeError:
        problem = f"The file {os.fsdecode(path)!r} has a record that is not an Event."
        raise errors.DataLossError(None, None, problem) from None

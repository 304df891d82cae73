"""TensorFlow's protobuf messages: `protos.GraphDef`, `protos.ConfigProto`, and so on.

Importing this package imports protobuf, so modules that every program loads import it late.

Each table has `MESSAGES` and `ENUMS`. A field reads `number name: type`, where the type may be
`type[]`, `map<key,value>` or `type in oneof`. Nested types have dotted names, and follow the
message that holds them. Fields that a table leaves out survive parsing and writing as bytes.
"""

from typing import Any

from tfcore.formats.protos import (
    checkpoints,
    config,
    events,
    graphs,
    inputs,
    meta_graphs,
    profiles,
    projector,
    tensors,
)
from tfcore.formats.protos.building import build_types

_TABLES = (tensors, graphs, config, profiles, events, projector, inputs, meta_graphs, checkpoints)

_TYPES = build_types(
    {name: fields for table in _TABLES for name, fields in table.MESSAGES.items()},
    {name: values for table in _TABLES for name, values in table.ENUMS.items()},
    module=__name__,
)


def __getattr__(name: str) -> Any:
    if name not in _TYPES:
        raise AttributeError(f"There is no message or enum named {name!r}.")
    return _TYPES[name]

"""File formats and protobuf messages."""

"""`tf.DeviceSpec`: a device name, any part of which may be left open."""

from __future__ import annotations

import dataclasses
from functools import lru_cache
from typing import Any


@dataclasses.dataclass(unsafe_hash=True)
class DeviceSpec:
    job: str | None = None
    replica: int | None = None
    task: int | None = None
    device_type: str | None = None
    device_index: int | None = None

    def __post_init__(self) -> None:
        if self.device_type in ("cpu", "gpu"):
            self.device_type = self.device_type.upper()

    @classmethod
    def from_string(cls, spec: str) -> DeviceSpec:
        parts: dict[str, Any] = {}
        for part in filter(None, spec.split("/")):
            key, *values = part.split(":")
            if key == "device" and values:
                key, *values = values
            elif key in ("job", "replica", "task") and len(values) == 1:
                parts[key] = values[0] if key == "job" else int(values[0])
                continue
            elif key.upper() not in ("CPU", "GPU"):
                raise ValueError(f"Unknown attribute: '{key}' in '{spec}'")
            if "device_type" in parts:
                raise ValueError(f"Cannot specify multiple device types: {spec}")
            parts["device_type"] = key
            if values and values[0] != "*":
                parts["device_index"] = int(values[0])
        return cls(**parts)

    def to_string(self) -> str:
        parts = [("job", self.job), ("replica", self.replica), ("task", self.task)]
        text = "".join(f"/{key}:{value}" for key, value in parts if value is not None)
        if self.device_type is not None:
            index = "*" if self.device_index is None else self.device_index
            text += f"/device:{self.device_type}:{index}"
        return text

    def replace(self, **parts: Any) -> DeviceSpec:
        return dataclasses.replace(self, **parts)

    def make_merged_spec(self, dev: DeviceSpec) -> DeviceSpec:
        """This spec, overridden by every part that `dev` sets."""
        return self.replace(**{key: part for key, part in vars(dev).items() if part is not None})

    def merge_from(self, dev: DeviceSpec) -> None:
        vars(self).update(vars(self.make_merged_spec(dev)))

    def parse_from_string(self, spec: str) -> DeviceSpec:
        vars(self).update(vars(self.from_string(spec)))
        return self

    def matches(self, device: DeviceSpec) -> bool:
        return device.make_merged_spec(self) == device


@lru_cache(maxsize=256)
def merge_device_names(outer: str, inner: str) -> str:
    return DeviceSpec.from_string(outer).make_merged_spec(DeviceSpec.from_string(inner)).to_string()

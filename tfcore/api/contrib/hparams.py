"""`tf.contrib.training.HParams`: named settings, each of which keeps its type."""

import json
import numbers
import re
from collections.abc import Mapping
from typing import Any, Self

from tfcore.api.compat import as_text

_ASSIGNMENT = re.compile(
    r"""\s*(?P<name>[A-Za-z_][\w.]*) (?:\[\s*(?P<index>\d+)\s*\])? \s*=\s*
    (?:\[(?P<items>[^\]]*)\]\s* | (?P<item>[^,\[]*)) (?:,\s*|\Z)""",
    re.VERBOSE,
)
_BOOLS = {"true": True, "false": False}


def _from_text(name: str, kind: type, text: str) -> Any:
    try:
        if kind is bool:
            word = text.strip().lower()
            return _BOOLS[word] if word in _BOOLS else bool(int(word))
        return text.encode() if kind is bytes else kind(text)
    except (TypeError, ValueError):
        raise ValueError(f"Hyperparameter {name} needs a {kind.__name__}, got {text!r}.") from None


def parse_values(
    values: str, type_map: Mapping[str, type], ignore_unknown: bool = False
) -> dict[str, Any]:
    """Reads "a=1,b=[2,3],c[0]=4". Items that are set by index come as a dict from the index."""
    found: dict[str, Any] = {}
    position, values = 0, values if values.strip() else ""
    while position < len(values):
        match = _ASSIGNMENT.match(values, position)
        if match is None or (match["index"] and match["items"] is not None):
            raise ValueError(f"Expected NAME=VALUE or NAME=[VALUES] at {values[position:]!r:.100}.")
        position, name = match.end(), match["name"]
        if name not in type_map:
            if ignore_unknown:
                continue
            raise ValueError(f"Unknown hyperparameter {name}.")
        holder: Any
        holder, key = (
            (found.setdefault(name, {}), int(match["index"])) if match["index"] else (found, name)
        )
        if not isinstance(holder, dict) or key in holder:
            raise ValueError(f"Hyperparameter {name} is given more than once.")
        if match["items"] is None:
            holder[key] = _from_text(name, type_map[name], match["item"])
        else:
            items = match["items"].replace(",", " ").split()
            holder[key] = [_from_text(name, type_map[name], item) for item in items]
    return found


def _converted(name: str, kind: Any, value: Any) -> Any:
    """Only an integer changes its type, to a float. A setting that began as None takes anything."""
    if kind is type(None):
        return value
    if issubclass(kind, (str, bytes)):
        if isinstance(value, (str, bytes)):
            return value if isinstance(value, kind) or kind is bytes else as_text(value)
    elif (kind is bool) == isinstance(value, bool):
        if isinstance(value, kind):
            return value
        for family in numbers.Integral, numbers.Real:
            if issubclass(kind, family):
                if isinstance(value, family):
                    return kind(value)
                break
        else:
            return kind(value)
    raise ValueError(f"Hyperparameter {name} needs a {kind.__name__}, got {value!r}.")


class HParams:
    def __init__(self, hparam_def: Any = None, model_structure: Any = None, **kwargs: Any) -> None:
        if hparam_def is not None:
            raise TypeError("HParams takes its settings as keywords: tfcore has no HParamDef.")
        # For each name, the type of its value or of its items, and whether it is a list.
        self._hparam_types: dict[str, tuple[type, bool]] = {}
        self._model_structure = model_structure
        for name, value in kwargs.items():
            self.add_hparam(name, value)

    def add_hparam(self, name: str, value: Any) -> None:
        if getattr(self, name, None) is not None:
            raise ValueError(f"The name {name} is already in use.")
        is_list = isinstance(value, (list, tuple))
        if is_list and not value:
            raise ValueError(f"Hyperparameter {name} must not be an empty list: it needs a type.")
        self._hparam_types[name] = type(value[0] if is_list else value), is_list
        setattr(self, name, value)

    def set_hparam(self, name: str, value: Any) -> None:
        kind, is_list = self._hparam_types[name]
        if is_list != isinstance(value, list):
            needed = "a list" if is_list else "a single value"
            raise ValueError(f"Hyperparameter {name} needs {needed}, got {value!r}.")
        items = [_converted(name, kind, item) for item in (value if is_list else [value])]
        setattr(self, name, items if is_list else items[0])

    def del_hparam(self, name: str) -> None:
        if self._hparam_types.pop(name, None):
            delattr(self, name)

    def parse(self, values: str) -> Self:
        found = parse_values(values, {name: kind for name, (kind, _) in self._hparam_types.items()})
        for name, value in found.items():
            if isinstance(value, dict):
                found[name] = self._with_items(name, value)
        return self.override_from_dict(found)

    def _with_items(self, name: str, items: Mapping[int, Any]) -> list[Any]:
        current = getattr(self, name)
        if not self._hparam_types[name][1] or max(items) >= len(current):
            raise ValueError(f"Hyperparameter {name} has no item {max(items)}: it is {current!r}.")
        return [items.get(index, item) for index, item in enumerate(current)]

    def parse_json(self, values_json: str) -> Self:
        return self.override_from_dict(json.loads(values_json))

    def override_from_dict(self, values_dict: Mapping[str, Any]) -> Self:
        for name, value in values_dict.items():
            self.set_hparam(name, value)
        return self

    def set_from_map(self, values_map: Mapping[str, Any]) -> Self:
        return self.override_from_dict(values_map)

    def values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._hparam_types}

    def get(self, key: str, default: Any = None) -> Any:
        return getattr(self, key) if key in self else default

    def to_json(self, indent: Any = None, separators: Any = None, sort_keys: bool = False) -> str:
        return json.dumps(self.values(), indent=indent, separators=separators, sort_keys=sort_keys)

    def get_model_structure(self) -> Any:
        return self._model_structure

    def set_model_structure(self, model_structure: Any) -> None:
        self._model_structure = model_structure

    def __contains__(self, key: str) -> bool:
        return key in self._hparam_types

    def __str__(self) -> str:
        return ",".join(f"{name}={value}" for name, value in self.values().items())

    def __repr__(self) -> str:
        return f"{type(self).__name__}({sorted(self.values().items())})"

"""Modules such as `tfcore.nn`, which exist only as entries in the tables."""

import importlib
import pkgutil
import sys
from collections import defaultdict
from functools import cache
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from tfcore.names import tables


class _Entries:
    def __init__(self) -> None:
        self.named: dict[str, tuple[str, str]] = {}
        self.whole_modules: list[str] = []
        self.children: set[str] = set()


@cache
def _table() -> dict[str, _Entries]:
    table: dict[str, _Entries] = defaultdict(_Entries)
    for found in pkgutil.iter_modules(tables.__path__):
        exports = importlib.import_module(f"{tables.__name__}.{found.name}").EXPORTS
        for source, by_namespace in exports.items():
            for paths, names in by_namespace.items():
                for path in paths.split():
                    _add(table, path, source, names.split())
    return dict(table)


def _add(table: dict[str, _Entries], path: str, source: str, names: list[str]) -> None:
    entries = table[path]
    for name in names:
        if name == "*":
            entries.whole_modules.append(source)
            continue
        alias, _, original = name.partition("=")
        target = source, original or alias
        if entries.named.setdefault(alias, target) != target:
            raise ValueError(f"The tables give two meanings to {path}.{alias}.")
    while "." in path:
        path, child = path.rsplit(".", 1)
        table[path].children.add(child)


def _load(source: str) -> ModuleType:
    # Tensors get their operators, and lists their conversion, from the ops package.
    importlib.import_module("tfcore.ops")
    return importlib.import_module(source)


def _defined_in(source: str) -> dict[str, Any]:
    return {
        name: value
        for name, value in vars(_load(source)).items()
        if not name.startswith("_")
        and not isinstance(value, ModuleType)
        and name != "TYPE_CHECKING"
        and getattr(value, "__module__", source) == source
    }


def names_in(path: str) -> list[str]:
    entries = _table()[path]
    starred = [name for source in entries.whole_modules for name in _defined_in(source)]
    return sorted({*entries.named, *entries.children, *starred})


def resolve(path: str, name: str) -> Any:
    """What `name` means in a namespace such as "tf.nn"."""
    if name == "__all__":
        return names_in(path)
    entries = _table()[path]
    if name in entries.named:
        source, original = entries.named[name]
        return getattr(_load(source), original)
    if name in entries.children:
        return importlib.import_module(f"tfcore{path[2:]}.{name}")
    if name.startswith("__"):
        raise AttributeError(name)
    for source in entries.whole_modules:
        if name in (defined := _defined_in(source)):
            return defined[name]
    import difflib

    nearest = difflib.get_close_matches(name, names_in(path), n=1)
    hint = f" The nearest name is {path}.{nearest[0]}." if nearest else ""
    raise AttributeError(f"tfcore does not have {path}.{name}.{hint}")


class _Namespace(ModuleType):
    def __getattr__(self, name: str) -> Any:
        value = vars(self)[name] = resolve(_path_of(self.__name__), name)
        return value

    def __dir__(self) -> list[str]:
        return names_in(_path_of(self.__name__))


def _path_of(module_name: str) -> str:
    return "tf" + module_name.removeprefix("tfcore")


class _Finder:
    """Makes `import tfcore.nn` work. It comes last, so real modules never reach it."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name.startswith("tfcore.") and _path_of(name) in _table():
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _Namespace(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        """There is nothing to run: names are looked up as they are used."""


def install_finder() -> None:
    sys.meta_path.append(_Finder())

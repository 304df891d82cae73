"""Names that Python and its libraries had in TensorFlow 1's day, and have since only renamed."""

import pkgutil
import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

_CONTAINER_CLASSES = """
    Callable Collection Container Generator Hashable ItemsView Iterable Iterator KeysView Mapping
    MappingView MutableMapping MutableSequence MutableSet Reversible Sequence Set Sized ValuesView
"""

# {module: {old name: what it is now}}
RENAMES = {
    "base64": {"decodestring": "base64:decodebytes", "encodestring": "base64:encodebytes"},
    "collections": {name: f"collections.abc:{name}" for name in _CONTAINER_CLASSES.split()},
    "numpy": {
        "complex": "builtins:complex",
        "float": "builtins:float",
        "int": "builtins:int",
        "object": "builtins:object",
        "str": "builtins:str",
        "unicode": "builtins:str",
        "bool8": "numpy:bool_",
        "complex_": "numpy:complex128",
        "float_": "numpy:float64",
        "int0": "numpy:intp",
        "string_": "numpy:bytes_",
        "unicode_": "numpy:str_",
        "Inf": "numpy:inf",
        "Infinity": "numpy:inf",
        "infty": "numpy:inf",
        "PINF": "numpy:inf",
        "NAN": "numpy:nan",
        "NaN": "numpy:nan",
        "alltrue": "numpy:all",
        "cumproduct": "numpy:cumprod",
        "mat": "numpy:asmatrix",
        "math": "math",
        "product": "numpy:prod",
        "round_": "numpy:round",
        "row_stack": "numpy:vstack",
        "sometrue": "numpy:any",
        "trapz": "numpy:trapezoid",
    },
    # As on Unix, where it counted processor time.
    "time": {"clock": "time:process_time"},
}


def restore_renames() -> None:
    """Modules are not imported for this: a program may set up their environment first."""
    for name in RENAMES.keys() & sys.modules.keys():
        _restore(sys.modules[name])
    sys.meta_path.insert(0, _RestoringFinder)


def _restore(module: ModuleType) -> None:
    for old, new in RENAMES[module.__name__].items():
        vars(module).setdefault(old, pkgutil.resolve_name(new))


class _RestoringFinder:
    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name, path, target) if name in RENAMES else None
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_restore(module: ModuleType) -> None:
            execute(module)
            _restore(module)

        spec.loader.exec_module = execute_and_restore
        return spec

"""Find backends through entry points, and load only the one that is chosen."""

import os
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import NamedTuple

import pluggy

from tfcore.plugin import (
    INTERFACE_VERSION,
    Backend,
    BackendUnavailableError,
    DeviceManager,
    DeviceOptions,
    DeviceOptionsError,
    hooks,
)

_default_name: str | None = None
_registered: dict[str, object] = {}
_managers: dict[str, pluggy.PluginManager] = {}
_reported: set[str] = set()


class OpenBackend(NamedTuple):
    name: str
    manager: DeviceManager


@cache
def _installed(group: str) -> list[EntryPoint]:
    return list(entry_points(group=group))


def backend_names() -> list[str]:
    return sorted({entry.name for entry in _installed("tfcore.backends")} | set(_registered))


def register_backend(name: str, plugin: object) -> None:
    """Make a module or object with a `tfcore_backend` hook available without installing it."""
    _registered[name] = plugin


def set_default_backend(name: str | None) -> None:
    """Choose the backend of later Sessions. None goes back to the automatic choice."""
    global _default_name
    if name is not None:
        check_known(name)
    _default_name = name


def check_known(name: str) -> None:
    if name not in backend_names():
        known = ", ".join(backend_names()) or "none (is tfcore installed?)"
        raise ValueError(f"There is no backend named {name!r}. Known backends: {known}.")


def _import_plugin(name: str) -> object:
    if name in _registered:
        return _registered[name]
    found = {entry.value: entry for entry in _installed("tfcore.backends") if entry.name == name}
    if len(found) > 1:
        raise BackendUnavailableError(f"{' and '.join(found)} both claim this name")
    return next(iter(found.values())).load()


def _plugin_manager(name: str) -> pluggy.PluginManager:
    """Each backend has one to itself, so that it cannot answer for another."""
    plugin = _import_plugin(name)
    if name not in _managers or _managers[name].get_plugin(name) is not plugin:
        plugins = pluggy.PluginManager("tfcore")
        plugins.add_hookspecs(hooks)
        plugins.register(plugin, name)
        plugins.check_pending()
        _managers[name] = plugins
    return _managers[name]


def load_backend(name: str) -> Backend:
    backend: Backend | None = _plugin_manager(name).hook.tfcore_backend()
    if backend is None:
        raise BackendUnavailableError("it does not implement the hook tfcore_backend")
    if backend.interface_version != INTERFACE_VERSION:
        raise BackendUnavailableError(
            f"it was written for plugin interface {backend.interface_version}, "
            f"and this tfcore has interface {INTERFACE_VERSION}"
        )
    return backend


def open_backend(name: str | None, options: DeviceOptions) -> OpenBackend:
    """Open the named backend, or else the default one."""
    name = name or _default_name or os.environ.get("TFCORE_BACKEND")
    if not name:
        return _open_best(options)
    check_known(name)
    try:
        manager = load_backend(name).open(options)
        if not any(device.type == "CPU" for device in manager.devices):
            raise BackendUnavailableError("it has no CPU device")
    except DeviceOptionsError:
        raise
    except Exception as error:
        raise _unavailable(name, error) from error
    return OpenBackend(name, manager)


def _unavailable(name: str, error: Exception) -> BackendUnavailableError:
    kind = "" if isinstance(error, BackendUnavailableError) else f"{type(error).__name__}: "
    return BackendUnavailableError(f"Backend {name!r} is unavailable: {kind}{error}")


def _candidates(device_type: str) -> list[str]:
    """The backends that offer to be the default for a type of device, best first."""
    names = {entry.value: entry.name for entry in _installed("tfcore.backends")}
    ranked = []
    for entry in _installed("tfcore.defaults"):
        kind, _, rank = entry.name.partition(".")
        if kind == device_type and rank.isdecimal() and entry.value in names:
            ranked.append((int(rank), names[entry.value]))
    return [name for _, name in sorted(ranked, reverse=True)]


def _warn(message: str) -> None:
    import logging

    logging.getLogger("tensorflow").warning("%s", message)


def _finds_gpu(name: str) -> bool:
    try:
        finds_gpu = load_backend(name).finds_gpu
        return finds_gpu is None or finds_gpu()
    except Exception as error:
        raise _unavailable(name, error) from error


def _open_on_gpu(options: DeviceOptions) -> OpenBackend | None:
    reasons = []
    for name in _candidates("gpu"):
        try:
            if not _finds_gpu(name):
                continue
            opened = open_backend(name, options)
        except BackendUnavailableError as error:
            reasons.append(f"{error}.")
            continue
        if any(device.type == "GPU" for device in opened.manager.devices):
            return opened
        opened.manager.close()
        reasons.append(f"Backend {name!r} opened no GPU.")
    if reasons and (message := " ".join(["Running without a GPU.", *reasons])) not in _reported:
        _reported.add(message)
        _warn(message)
    return None


def _open_best(options: DeviceOptions) -> OpenBackend:
    if options.device_count.get("GPU") != 0 and (opened := _open_on_gpu(options)):
        return opened
    reasons = []
    for name in _candidates("cpu"):
        try:
            return open_backend(name, options)
        except BackendUnavailableError as error:
            _warn(str(error))
            reasons.append(str(error))
    raise BackendUnavailableError(" ".join(reasons) or "No backend is installed.")

"""Names of nodes and tensors, moved into and out of a name scope."""


def with_scope(name: str, scope: str | None) -> str:
    return f"{scope.rstrip('/')}/{name}" if scope else name


def without_scope(name: str, scope: str | None) -> str:
    return name.removeprefix(with_scope("", scope))


def in_scope(name: str, scope: str | None) -> bool:
    return name.startswith(with_scope("", scope))

"""`tf.make_template`: a function that makes its variables once and then shares them."""

from collections.abc import Callable
from functools import partial
from typing import Any

from tfcore.api.variable_scopes import VariableScope, variable_scope
from tfcore.api.variables import Variable
from tfcore.graph.defaults import get_collection_ref
from tfcore.graph.keys import GraphKeys


class Template:
    def __init__(
        self,
        name: str,
        func: Callable[..., Any],
        create_scope_now: bool = False,
        unique_name: str | None = None,
        custom_getter: Any = None,
    ) -> None:
        if name is None:
            raise ValueError("name cannot be None.")
        self.name = name
        self.func = func
        self.variable_scope: VariableScope | None = None
        self._open_first = partial(variable_scope, unique_name, name, custom_getter=custom_getter)
        self._has_variables = False
        if create_scope_now:
            with self._open_first(auxiliary_name_scope=False) as self.variable_scope:
                pass

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        trainable = get_collection_ref(GraphKeys.TRAINABLE_VARIABLES)
        count, known = len(trainable), self.variable_scope
        opened = variable_scope(known, reuse=self._has_variables) if known else self._open_first()
        with opened as scope:
            self.variable_scope = known or scope
            result = self.func(*args, **kwargs)
        if self._has_variables and len(trainable) > count:
            raise ValueError(
                f"Template '{self.name}' made {trainable[count:]} after its first call. "
                "Use tf.get_variable, not tf.Variable, for variables that are to be shared."
            )
        self._has_variables = True
        return result

    @property
    def variable_scope_name(self) -> str | None:
        return f"{self.variable_scope.name.rstrip('/')}/" if self.variable_scope else None

    def _collected(self, key: str) -> list[Variable]:
        scope = self.variable_scope
        return scope.get_collection(key) if scope and self._has_variables else []

    @property
    def global_variables(self) -> list[Variable]:
        return self._collected(GraphKeys.GLOBAL_VARIABLES)

    @property
    def local_variables(self) -> list[Variable]:
        return self._collected(GraphKeys.LOCAL_VARIABLES)

    @property
    def trainable_variables(self) -> list[Variable]:
        return self._collected(GraphKeys.TRAINABLE_VARIABLES)

    @property
    def non_trainable_variables(self) -> list[Variable]:
        trainable = set(self.trainable_variables)
        return [variable for variable in self.global_variables if variable not in trainable]

    @property
    def variables(self) -> list[Variable]:
        return self.global_variables + self.local_variables

    weights = variables
    trainable_weights = trainable_variables
    non_trainable_weights = non_trainable_variables
    var_scope = property(lambda self: self.variable_scope)


def make_template(
    name_: str,
    func_: Callable[..., Any],
    create_scope_now_: bool = False,
    unique_name_: str | None = None,
    custom_getter_: Any = None,
    **kwargs: Any,
) -> Template:
    function = partial(func_, **kwargs) if kwargs else func_
    return Template(name_, function, create_scope_now_, unique_name_, custom_getter_)

"""The collections that variables join, and the ops that initialise or check many at once."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from tfcore.api.variables import Variable
from tfcore.graph.constant import constant
from tfcore.graph.defaults import get_collection, name_scope
from tfcore.graph.keys import GraphKeys
from tfcore.graph.operation import Operation
from tfcore.graph.tensor import Tensor
from tfcore.ops import basic, state


def global_variables(scope: str | None = None) -> list[Variable]:
    return get_collection(GraphKeys.GLOBAL_VARIABLES, scope)


def local_variables(scope: str | None = None) -> list[Variable]:
    return get_collection(GraphKeys.LOCAL_VARIABLES, scope)


def model_variables(scope: str | None = None) -> list[Variable]:
    return get_collection(GraphKeys.MODEL_VARIABLES, scope)


def trainable_variables(scope: str | None = None) -> list[Variable]:
    return get_collection(GraphKeys.TRAINABLE_VARIABLES, scope)


def moving_average_variables(scope: str | None = None) -> list[Variable]:
    return get_collection(GraphKeys.MOVING_AVERAGE_VARIABLES, scope)


def variables_initializer(var_list: Iterable[Variable], name: str = "init") -> Operation:
    return basic.group([variable.initializer for variable in var_list or ()], name=name)


def global_variables_initializer() -> Operation:
    return variables_initializer(global_variables())


def local_variables_initializer() -> Operation:
    return variables_initializer(local_variables())

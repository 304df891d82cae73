"""The optimisers of `tf.train`. Their formulas are in `tfcore.ops.training`.

Attributes such as `_lr` and `_lr_t` keep TensorFlow's names, which programs and subclasses use.
"""

from collections.abc import Mapping
from typing import Any, ClassVar

from tfcore.api.train import slots
from tfcore.api.train.optimizer import Optimizer
from tfcore.api.variables import Variable
from tfcore.graph import dtypes
from tfcore.graph.composite import IndexedSlices
from tfcore.graph.constant import constant
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.defaults import colocate_with, control_dependencies, get_default_graph
from tfcore.graph.opdef import REGISTRY
from tfcore.graph.tensor import Tensor
from tfcore.ops import basic, casting, filling, scatter_updates, segments, shaping, training


class _BuiltIn(Optimizer):
    """An optimiser whose update is one op, with its inputs found by name."""

    _op: type[training.Apply]
    # The op's inputs that are slots, and the slots' names where those differ.
    _slot_names: ClassVar[Mapping[str, str]] = {}
    # The attribute that holds each other input. `_prepare` converts it, and adds `_suffix`.
    _settings: ClassVar[Mapping[str, str]]
    _suffix = "_tensor"

    def _prepare(self) -> None:
        for field in self._settings.values():
            value = self._call_if_callable(getattr(self, field))
            setattr(self, field + self._suffix, convert_to_tensor(value, name=field[1:]))

    def _filled_slot(self, var: Variable, slot_name: str, value: float, op_name: str = "") -> None:
        def fill(shape: Any, dtype: dtypes.DType) -> Tensor:
            if isinstance(shape, Tensor):
                return filling.fill(shape, constant(value, dtype))
            return constant(value, dtype, shape)

        name = op_name or self._name
        self._slot(var, slot_name, lambda: slots.create_filled_slot(var, fill, name))

    def _input(self, name: str, var: Variable) -> Any:
        if name in self._settings:
            setting = getattr(self, self._settings[name] + self._suffix)
            return casting.cast(setting, var.dtype.base_dtype)
        return self.get_slot(var, self._slot_names.get(name, name))

    def _attrs(self) -> dict[str, Any]:
        return {}

    def _build(self, op: Any, var: Variable, grad: Tensor, indices: Any = None) -> Tensor:
        given = {"var": var, "grad": grad, "delta": grad, "indices": indices}
        names = [argument.name for argument in op.signature.inputs]
        inputs = [given[name] if name in given else self._input(name, var) for name in names]
        return op(use_locking=bool(self._use_locking), **self._attrs())(*inputs)

    def _apply_dense(self, grad: Tensor, var: Variable) -> Any:
        return self._build(self._op, var, grad)

    def _apply_sparse(self, grad: IndexedSlices, var: Variable) -> Any:
        return self._build(REGISTRY[f"Sparse{self._op.type_name}"], var, grad.values, grad.indices)

    def _apply_sparse_duplicate_indices(self, grad: IndexedSlices, var: Variable) -> Any:
        # Our own updates sum repeated indices without leaving the device. A subclass's may not.
        if type(self)._apply_sparse.__module__ == __name__:
            return self._apply_sparse(grad, var)
        return super()._apply_sparse_duplicate_indices(grad, var)


class GradientDescentOptimizer(_BuiltIn):
    _op = training.ApplyGradientDescent
    _settings = {"alpha": "_learning_rate"}

    def __init__(
        self, learning_rate: Any, use_locking: bool = False, name: str = "GradientDescent"
    ) -> None:
        super().__init__(use_locking, name)
        self._learning_rate = learning_rate

    def _apply_sparse(self, grad: IndexedSlices, var: Variable) -> Any:
        steps = grad.values * self._input("alpha", var)
        return scatter_updates.scatter_sub(var, grad.indices, steps, self._use_locking)


class MomentumOptimizer(_BuiltIn):
    _op = training.ApplyMomentum
    _slot_names = {"accum": "momentum"}
    _settings = {"lr": "_learning_rate", "momentum": "_momentum"}

    def __init__(
        self,
        learning_rate: Any,
        momentum: Any,
        use_locking: bool = False,
        name: str = "Momentum",
        use_nesterov: bool = False,
    ) -> None:
        super().__init__(use_locking, name)
        self._learning_rate = learning_rate
        self._momentum = momentum
        self._use_nesterov = use_nesterov

    def _create_slots(self, var_list: list[Variable]) -> None:
        for var in var_list:
            self._zeros_slot(var, "momentum", self._name)

    def _attrs(self) -> dict[str, Any]:
        return {"use_nesterov": bool(self._use_nesterov)}


class AdamOptimizer(_BuiltIn):
    _op = training.ApplyAdam
    _settings = {"lr": "_lr", "beta1": "_beta1", "beta2": "_beta2", "epsilon": "_epsilon"}
    _suffix = "_t"

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "Adam",
    ) -> None:
        super().__init__(use_locking, name)
        self._lr = learning_rate
        self._beta1 = beta1
        self._beta2 = beta2
        self._epsilon = epsilon

    def _create_slots(self, var_list: list[Variable]) -> None:
        first = min(var_list, key=lambda var: var.name)
        self._create_non_slot_variable(self._beta1, "beta1_power", first)
        self._create_non_slot_variable(self._beta2, "beta2_power", first)
        for var in var_list:
            self._zeros_slot(var, "m", self._name)
            self._zeros_slot(var, "v", self._name)

    def _get_beta_accumulators(self) -> tuple[Any, ...]:
        graph = get_default_graph()
        return tuple(self._get_non_slot_variable(f"beta{at}_power", graph) for at in (1, 2))

    def _input(self, name: str, var: Variable) -> Any:
        power = self._get_non_slot_variable(name, var.graph)
        if power is None:
            return super()._input(name, var)
        return casting.cast(convert_to_tensor(power), var.dtype.base_dtype)

    def _apply_sparse(self, grad: IndexedSlices, var: Variable) -> Any:
        # Adam's averages decay, and move the variable, in rows with no gradient too.
        rows = shaping.shape(var)[0]
        dense = segments.unsorted_segment_sum(grad.values, grad.indices, rows)
        return self._build(self._op, var, dense)

    def _finish(self, update_ops: list[Any], name_scope: str) -> Any:
        powers = self._get_beta_accumulators()
        with control_dependencies(update_ops), colocate_with(powers[0]):
            advanced = [
                power.assign(power * getattr(self, beta), self._use_locking)
                for power, beta in zip(powers, ("_beta1_t", "_beta2_t"))
            ]
        return basic.group(*update_ops, *advanced, name=name_scope)


def _positive(name: str, value: float) -> float:
    if value <= 0:
        raise ValueError(f"{name} must be positive, got {value}.")
    return value


class AdagradOptimizer(_BuiltIn):
    _op: type[training.Apply] = training.ApplyAdagrad
    _slot_names = {"accum": "accumulator"}
    _settings = {"lr": "_learning_rate"}

    def __init__(
        self,
        learning_rate: Any,
        initial_accumulator_value: float = 0.1,
        use_locking: bool = False,
        name: str = "Adagrad",
    ) -> None:
        super().__init__(use_locking, name)
        self._learning_rate = learning_rate
        self._initial_accumulator_value = _positive(
            "initial_accumulator_value", initial_accumulator_value
        )

    def _create_slots(self, var_list: list[Variable]) -> None:
        for var in var_list:
            self._filled_slot(var, "accumulator", self._initial_accumulator_value)


_REGULARIZED = {
    "lr": "_learning_rate",
    "l1": "_l1_regularization_strength",
    "l2": "_l2_regularization_strength",
}


class ProximalAdagradOptimizer(AdagradOptimizer):
    _op = training.ApplyProximalAdagrad
    _settings = _REGULARIZED

    def __init__(
        self,
        learning_rate: Any,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: Any = 0.0,
        l2_regularization_strength: Any = 0.0,
        use_locking: bool = False,
        name: str = "ProximalAdagrad",
    ) -> None:
        super().__init__(learning_rate, initial_accumulator_value, use_locking, name)
        self._l1_regularization_strength = l1_regularization_strength
        self._l2_regularization_strength = l2_regularization_strength


class ProximalGradientDescentOptimizer(_BuiltIn):
    _op = training.ApplyProximalGradientDescent
    _settings = {"alpha": "_learning_rate", "l1": _REGULARIZED["l1"], "l2": _REGULARIZED["l2"]}

    def __init__(
        self,
        learning_rate: Any,
        l1_regularization_strength: Any = 0.0,
        l2_regularization_strength: Any = 0.0,
        use_locking: bool = False,
        name: str = "ProximalGradientDescent",
    ) -> None:
        super().__init__(use_locking, name)
        self._learning_rate = learning_rate
        self._l1_regularization_strength = l1_regularization_strength
        self._l2_regularization_strength = l2_regularization_strength


class AdagradDAOptimizer(_BuiltIn):
    _op = training.ApplyAdagradDA
    _settings = {"lr": "_learning_rate"}

    def __init__(
        self,
        learning_rate: Any,
        global_step: Any,
        initial_gradient_squared_accumulator_value: float = 0.1,
        l1_regularization_strength: Any = 0.0,
        l2_regularization_strength: Any = 0.0,
        use_locking: bool = False,
        name: str = "AdagradDA",
    ) -> None:
        super().__init__(use_locking, name)
        self._learning_rate = learning_rate
        self._global_step = global_step
        self._initial_squares = _positive(
            "initial_gradient_squared_accumulator_value", initial_gradient_squared_accumulator_value
        )
        self._strengths = {"l1": l1_regularization_strength, "l2": l2_regularization_strength}

    def _create_slots(self, var_list: list[Variable]) -> None:
        for var in var_list:
            self._zeros_slot(var, "gradient_accumulator", self._name)
            self._filled_slot(var, "gradient_squared_accumulator", self._initial_squares)

    def _input(self, name: str, var: Variable) -> Any:
        if name == "global_step":
            return casting.cast(self._global_step, dtypes.int64) + 1
        if name in self._strengths:
            return casting.cast(self._strengths[name], var.dtype.base_dtype)
        return super()._input(name, var)


class AdadeltaOptimizer(_BuiltIn):
    _op = training.ApplyAdadelta
    _settings = {"lr": "_lr", "rho": "_rho", "epsilon": "_epsilon"}
    _suffix = "_t"

    def __init__(
        self,
        learning_rate: Any = 0.001,
        rho: Any = 0.95,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "Adadelta",
    ) -> None:
        super().__init__(use_locking, name)
        self._lr = learning_rate
        self._rho = rho
        self._epsilon = epsilon

    def _create_slots(self, var_list: list[Variable]) -> None:
        for var in var_list:
            self._zeros_slot(var, "accum", self._name)
            self._zeros_slot(var, "accum_update", self._name)


class RMSPropOptimizer(_BuiltIn):
    _slot_names = {"ms": "rms", "mom": "momentum"}
    _settings = {
        "lr": "_learning_rate",
        "rho": "_decay",
        "momentum": "_momentum",
        "epsilon": "_epsilon",
    }

    def __init__(
        self,
        learning_rate: Any,
        decay: Any = 0.9,
        momentum: Any = 0.0,
        epsilon: Any = 1e-10,
        use_locking: bool = False,
        centered: bool = False,
        name: str = "RMSProp",
    ) -> None:
        super().__init__(use_locking, name)
        self._learning_rate = learning_rate
        self._decay = decay
        self._momentum = momentum
        self._epsilon = epsilon
        self._centered = centered
        self._op = training.ApplyCenteredRMSProp if centered else training.ApplyRMSProp

    def _create_slots(self, var_list: list[Variable]) -> None:
        for var in var_list:
            self._filled_slot(var, "rms", 1.0)
            if self._centered:
                self._zeros_slot(var, "mg", self._name)
            self._zeros_slot(var, "momentum", self._name)


class FtrlOptimizer(_BuiltIn):
    _settings = {
        **_REGULARIZED,
        "l2_shrinkage": "_l2_shrinkage_regularization_strength",
        "lr_power": "_learning_rate_power",
    }

    def __init__(
        self,
        learning_rate: Any,
        learning_rate_power: float = -0.5,
        initial_accumulator_value: float = 0.1,
        l1_regularization_strength: float = 0.0,
        l2_regularization_strength: float = 0.0,
        use_locking: bool = False,
        name: str = "Ftrl",
        accum_name: str | None = None,
        linear_name: str | None = None,
        l2_shrinkage_regularization_strength: float = 0.0,
    ) -> None:
        super().__init__(use_locking, name)
        if learning_rate_power > 0:
            raise ValueError(f"learning_rate_power cannot be positive, got {learning_rate_power}.")
        for label, value in {
            "initial_accumulator_value": initial_accumulator_value,
            "l1_regularization_strength": l1_regularization_strength,
            "l2_regularization_strength": l2_regularization_strength,
            "l2_shrinkage_regularization_strength": l2_shrinkage_regularization_strength,
        }.items():
            if value < 0:
                raise ValueError(f"{label} cannot be negative, got {value}.")
            setattr(self, f"_{label}", value)
        self._learning_rate = learning_rate
        self._learning_rate_power = learning_rate_power
        self._initial_accumulator_value = initial_accumulator_value
        self._accum_name = accum_name or name
        self._linear_name = linear_name or name
        shrinks = l2_shrinkage_regularization_strength > 0
        self._op = training.ApplyFtrlV2 if shrinks else training.ApplyFtrl

    def _create_slots(self, var_list: list[Variable]) -> None:
        for var in var_list:
            self._filled_slot(var, "accum", self._initial_accumulator_value, self._accum_name)
            self._zeros_slot(var, "linear", self._linear_name)

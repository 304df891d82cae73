"""Minimising a loss with an optimiser that runs outside the graph, such as SciPy's L-BFGS-B."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from tfcore.api.variable_collections import trainable_variables
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.stacks import get_default_session
from tfcore.graph.tensor import Tensor
from tfcore.ops import autodiff, basic, joining, shaping


class ExternalOptimizerInterface:
    """A subclass defines `_minimize`, which sees all the variables as one vector."""

    def __init__(
        self,
        loss: Any,
        var_list: Any = None,
        equalities: Any = None,
        inequalities: Any = None,
        var_to_bounds: Any = None,
        **optimizer_kwargs: Any,
    ) -> None:
        self.optimizer_kwargs = optimizer_kwargs
        self._loss = loss
        self._vars = trainable_variables() if var_list is None else list(var_list)
        if not self._vars:
            raise ValueError("No variables to optimize.")
        self._shapes = [variable.shape.as_list() for variable in self._vars]
        self._ends = np.cumsum([np.prod(shape, dtype=int) for shape in self._shapes])
        self._packed_bounds = None if var_to_bounds is None else self._bounds(var_to_bounds)
        self._loss_gradient = self._packed_gradient(loss)
        self._equalities = [(x, self._packed_gradient(x)) for x in equalities or ()]
        self._inequalities = [(x, self._packed_gradient(x)) for x in inequalities or ()]
        self._new_values = [basic.placeholder(v.dtype.base_dtype, v.shape) for v in self._vars]
        self._store = basic.group(*(v.assign(x) for v, x in zip(self._vars, self._new_values)))

    def _bounds(self, var_to_bounds: Any) -> list[tuple[float, float]]:
        bounds: list[tuple[float, float]] = []
        for variable, shape in zip(self._vars, self._shapes):
            low, high = var_to_bounds.get(variable, (-np.inf, np.inf))
            bounds += zip(np.broadcast_to(low, shape).flat, np.broadcast_to(high, shape).flat)
        return bounds

    def _packed_gradient(self, y: Any) -> Tensor:
        gradients = autodiff.gradients(y, self._vars, unconnected_gradients="zero")
        return joining.concat([shaping.reshape(convert_to_tensor(g), [-1]) for g in gradients], 0)

    def _unpacked(self, keys: Sequence[Any], vector: Any) -> dict[Any, np.ndarray]:
        pieces = np.split(np.asarray(vector), self._ends[:-1])
        return {key: piece.reshape(shape) for key, piece, shape in zip(keys, pieces, self._shapes)}

    def minimize(
        self,
        session: Any = None,
        feed_dict: Any = None,
        fetches: Any = None,
        step_callback: Any = None,
        loss_callback: Any = None,
        **run_kwargs: Any,
    ) -> None:
        """Each evaluation passes `fetches` to `loss_callback`. `step_callback` gets the vector."""
        session = session or get_default_session()
        if session is None:
            raise ValueError("minimize needs a session, or a default one.")

        def evaluate(tensors: Any, vector: Any) -> Any:
            return session.run(tensors, {**(feed_dict or {}), **self._unpacked(self._vars, vector)})

        def loss_and_gradient(vector: Any) -> tuple[Any, Any]:
            *results, fetched = evaluate(
                [self._loss, self._loss_gradient, list(fetches or ())], vector
            )
            if loss_callback is not None:
                loss_callback(*fetched)
            return results[0], results[1]

        def functions(
            constraints: list[tuple[Any, Tensor]], which: int
        ) -> list[Callable[..., Any]]:
            return [partial(evaluate, pair[which]) for pair in constraints]

        best = self._minimize(
            initial_val=np.concatenate([np.ravel(value) for value in session.run(self._vars)]),
            loss_grad_func=loss_and_gradient,
            equality_funcs=functions(self._equalities, 0),
            equality_grad_funcs=functions(self._equalities, 1),
            inequality_funcs=functions(self._inequalities, 0),
            inequality_grad_funcs=functions(self._inequalities, 1),
            packed_bounds=self._packed_bounds,
            step_callback=step_callback or (lambda vector: None),
            optimizer_kwargs=self.optimizer_kwargs,
        )
        session.run(self._store, self._unpacked(self._new_values, best), **run_kwargs)

    def _minimize(self, *args: Any, **problem: Any) -> Any:
        raise NotImplementedError("A subclass of ExternalOptimizerInterface must define _minimize.")


class ScipyOptimizerInterface(ExternalOptimizerInterface):
    """Further keywords go to `scipy.optimize.minimize`."""

    def _minimize(
        self,
        initial_val: Any,
        loss_grad_func: Any,
        equality_funcs: Any,
        equality_grad_funcs: Any,
        inequality_funcs: Any,
        inequality_grad_funcs: Any,
        packed_bounds: Any,
        step_callback: Any,
        optimizer_kwargs: Any,
    ) -> Any:
        import scipy.optimize

        if taken := {"jac", "callback", "constraints", "bounds"} & set(optimizer_kwargs):
            raise ValueError(f"ScipyOptimizerInterface sets {sorted(taken)} itself.")

        def objective(vector: Any) -> tuple[Any, Any]:
            loss, gradient = loss_grad_func(vector)
            return np.float64(loss), np.float64(gradient)

        constraints = [
            {"type": kind, "fun": function, "jac": gradient}
            for kind, pairs in [
                ("eq", zip(equality_funcs, equality_grad_funcs)),
                ("ineq", zip(inequality_funcs, inequality_grad_funcs)),
            ]
            for function, gradient in pairs
        ]
        options = {"method": "L-BFGS-B", **optimizer_kwargs}
        result = scipy.optimize.minimize(
            objective,
            np.float64(initial_val),
            jac=True,
            # SciPy chooses what to pass by the name of the callback's parameter.
            callback=lambda xk, *state: step_callback(xk),
            constraints=constraints,
            bounds=packed_bounds,
            **options,
        )
        logging.getLogger("tensorflow").info(
            "Optimization ended at a loss of %s: %s", result.fun, result.message
        )
        return result.x

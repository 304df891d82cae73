"""Dense, dropout and flatten layers."""

from typing import Any

from tfcore.api import contractions, initializers
from tfcore.api.layers import by_name
from tfcore.api.layers.base import InputSpec, Layer
from tfcore.graph.shapes import TensorShape
from tfcore.ops import activations, matmul

ZEROS = initializers.Zeros()


class Dense(Layer):
    def __init__(
        self,
        units: Any,
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = None,
        bias_initializer: Any = ZEROS,
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        bias_constraint: Any = None,
        trainable: bool = True,
        name: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(trainable, name, activity_regularizer=activity_regularizer, **kwargs)
        self.units = int(units)
        self.activation = by_name.activation(activation)
        self.use_bias = use_bias
        self.kernel_initializer = kernel_initializer
        self.bias_initializer = bias_initializer
        self.kernel_regularizer = kernel_regularizer
        self.bias_regularizer = bias_regularizer
        self.kernel_constraint = kernel_constraint
        self.bias_constraint = bias_constraint
        self.input_spec = InputSpec(min_ndim=2)

    def build(self, input_shape: Any) -> None:
        width = TensorShape(input_shape)[-1].value
        if width is None:
            raise ValueError(
                f"Layer {self.name} needs the last size of its input, got {input_shape}."
            )
        self.input_spec = InputSpec(min_ndim=2, axes={-1: width})
        self.kernel = self.add_weight(
            "kernel",
            [width, self.units],
            None,
            self.kernel_initializer,
            self.kernel_regularizer,
            constraint=self.kernel_constraint,
        )
        self.bias = None
        if self.use_bias:
            self.bias = self.add_weight(
                "bias",
                [self.units],
                None,
                self.bias_initializer,
                self.bias_regularizer,
                constraint=self.bias_constraint,
            )
        self.built = True

    def call(self, inputs: Any) -> Any:  # type: ignore[override]
        if inputs.shape.rank > 2:
            y = contractions.tensordot(inputs, self.kernel, [[inputs.shape.rank - 1], [0]])
        else:
            y = matmul.matmul(inputs, self.kernel)
        return self.activation(activations.bias_add(y, self.bias) if self.use_bias else y)

    def compute_output_shape(self, input_shape: Any) -> TensorShape:
        return TensorShape(input_shape).with_rank_at_least(2)[:-1].concatenate([self.units])

"""How to build the node types that tfcore has no op of its own for.

A rule takes the node, the name for its last op and the inputs. It gives an op, a tensor or a list
of tensors, and raises NotImplementedError for a case that it lacks.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tfcore.api import clipping
from tfcore.api.image import colour
from tfcore.api.importer.nodes import Node
from tfcore.api.nn import normalization
from tfcore.graph import dtypes, list_functions, serialization
from tfcore.graph.constant import constant
from tfcore.graph.dtypes import DType
from tfcore.graph.folding import static_contents
from tfcore.graph.opdef import REGISTRY, Op
from tfcore.graph.operation import Operation
from tfcore.graph.shapes import TensorShape
from tfcore.graph.tensor import Tensor
from tfcore.ops import (
    arithmetic,
    autodiff,
    basic,
    casting,
    complex_numbers,
    elementary,
    filling,
    gathering,
    joining,
    lists,
    logic,
    shaping,
    state,
)

RULES: dict[str, Callable[..., Any]] = {}


def rule(types: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        RULES.update(dict.fromkeys(types.split(), function))
        return function

    return register


def registered(
    kind: type[Op], node: Node, inputs: Sequence[Any], name: str, **changes: Any
) -> Operation:
    """Add an op of a type that tfcore has, with the node's attributes."""
    op_class: type = kind
    declared, stored = serialization.declared_types(op_class), node.message.attr
    attrs = {
        key: node.attr(key, declared=declared.get(key)) for key in kind.attr_types if key in stored
    }
    if absent := [
        key for key in kind.attr_types if key not in attrs | changes and not hasattr(kind, key)
    ]:
        raise ValueError(f"it has no attribute '{absent[0]}'")
    for key, accepted in kind.signature.accepted.items():
        if isinstance(dtype := node.attr(key, None), DType) and dtype not in accepted:
            raise NotImplementedError(f"on {dtype.name}")
    lists_of = [argument for argument in kind.signature.inputs if argument.is_list]
    implied = {
        key: node.attr(key)
        for x in lists_of
        for key in (x.count_attr, x.type_name)
        if key and key in stored
    }
    if any(
        x.count_attr and implied.get(x.count_attr, len(inputs) + 1) > len(inputs) for x in lists_of
    ):
        raise ValueError("it has fewer inputs than its attributes say")
    for argument in lists_of:
        implied.setdefault(argument.type_name, () if argument.mixes_dtypes else dtypes.float32)
    sizes = [len(x.dtypes(implied)) if x.is_list else 1 for x in kind.signature.inputs]
    if sum(sizes) != len(inputs):
        raise ValueError(f"it takes {sum(sizes)} inputs, but has {len(inputs)}")
    return kind(**attrs | changes).build(*kind.signature.group(inputs, implied), name=name)


def _known(tensor: Tensor, what: str) -> Any:
    if (contents := static_contents(tensor)) is None or contents.dtype == object:
        raise NotImplementedError(f"with a computed {what}")
    return contents.tolist()


def _same_as(other: str, **changes: Any) -> Callable[..., Operation]:
    return lambda node, name, *inputs: registered(REGISTRY[other], node, inputs, name, **changes)


# Variables. A resource variable becomes a plain one.

_UPDATES = """Adadelta Adagrad AdagradDA CenteredRMSProp Ftrl FtrlV2 Momentum ProximalAdagrad
    ProximalGradientDescent RMSProp"""
_SCATTERS = "Add Div Max Min Mul Sub Update NdAdd NdSub NdUpdate"
RULES |= {
    f"Resource{plain}": _same_as(plain)
    for plain in (
        *(f"Apply{x}" for x in f"{_UPDATES} Adam GradientDescent".split()),
        *(f"SparseApply{x}" for x in _UPDATES.split()),
        *(f"Scatter{x}" for x in _SCATTERS.split()),
        "CountUpTo",
        "GatherNd",
        "StridedSliceAssign",
    )
}
RULES |= {
    "VarHandleOp": _same_as("VariableV2"),
    "VarIsInitializedOp": _same_as("IsVariableInitialized"),
    "AssignAddVariableOp": _same_as("AssignAdd"),
    "AssignSubVariableOp": _same_as("AssignSub"),
    "VariableShape": _same_as("Shape"),
}


@rule("Variable")
def _old_variable(node: Node, name: str) -> Operation:
    # Its shape has no axes both for a scalar and when it is unknown.
    shape = node.attr("shape")
    return _same_as("VariableV2", shape=shape if shape.rank else TensorShape(None))(node, name)


@rule("AssignVariableOp")
def _assign(node: Node, name: str, variable: Tensor, value: Tensor) -> Tensor:
    return state.assign(variable, value, variable.shape.is_fully_defined(), name=name)


@rule("ReadVariableOp")
def _read(node: Node, name: str, variable: Tensor) -> Operation:
    # The variable's own read node is read when its user runs. Any other is a value of its moment.
    is_own = node.name.endswith("/Read/ReadVariableOp")
    return REGISTRY["Identity" if is_own else "Snapshot"]().build(variable, name=name)


@rule("Gather ResourceGather")
def _gather(node: Node, name: str, params: Tensor, indices: Tensor) -> Tensor:
    batch = node.attr("batch_dims", 0)
    return gathering.gather(params, indices, axis=batch, batch_dims=batch, name=name)


# Older and newer spellings of ops that tfcore has.

RULES |= {
    "BiasAddV1": _same_as("BiasAdd"),
    "DebugGradientIdentity": _same_as("Identity"),
    "DeepCopy": _same_as("Snapshot"),
    "GuaranteeConst": _same_as("Identity"),
    "InvGrad": _same_as("ReciprocalGrad"),
    "ParallelDynamicStitch": _same_as("DynamicStitch"),
    "PlaceholderV2": _same_as("Placeholder"),
}


def _attr_as_input(other: str, attr: str) -> Callable[..., Operation]:
    return lambda node, name, *inputs: _same_as(other)(node, name, *inputs, node.attr(attr))


RULES |= {"TopK": _attr_as_input("TopKV2", "k"), "InTopK": _attr_as_input("InTopKV2", "k")}


@rule("PreventGradient")
def _prevent_gradient(node: Node, name: str, x: Tensor) -> Tensor:
    with x.graph.gradient_override_map({"Identity": "PreventGradient"}):
        return basic.identity(x, name)


@rule("Concat")
def _concat(node: Node, name: str, axis: Tensor, *values: Tensor) -> Tensor:
    return joining.concat(list(values), axis, name)


@rule("MaxPoolV2 MaxPoolGradV2 MaxPoolGradGradV2")
def _max_pool(node: Node, name: str, *inputs: Tensor) -> Operation:
    *data, size, strides = inputs
    window = {"ksize": _known(size, "window"), "strides": _known(strides, "stride")}
    return _same_as(node.type.removesuffix("V2"), **window)(node, name, *data)


@rule("NonMaxSuppression NonMaxSuppressionV2")
def _suppress(node: Node, name: str, *inputs: Tensor) -> Operation:
    overlap = inputs[3:] or [node.attr("iou_threshold", 0.5)]
    return _same_as("NonMaxSuppressionV3")(node, name, *inputs[:3], *overlap, -np.inf)


@rule("SpaceToBatch BatchToSpace")
def _square_blocks(node: Node, name: str, x: Tensor, margins: Tensor) -> Operation:
    return _same_as(f"{node.type}ND")(node, name, x, [node.attr("block_size")] * 2, margins)


@rule("MatrixDiagV2 MatrixDiagPartV2 MatrixSetDiagV2")
def _main_diagonal(node: Node, name: str, *inputs: Tensor) -> Operation:
    count = 2 if node.type == "MatrixSetDiagV2" else 1
    usual = {"MatrixDiagV2": [0, -1, -1, 0], "MatrixDiagPartV2": [0, 0]}.get(node.type, [0])
    if [_known(x, "diagonal") for x in inputs[count:]] != usual:
        raise NotImplementedError("off the main diagonal")
    return _same_as(node.type.removesuffix("V2"))(node, name, *inputs[:count])


# Ops that tfcore composes.


@rule("ShapeN")
def _shapes(node: Node, name: str, *values: Tensor) -> list[Tensor]:
    return [shaping.shape(x, out_type=node.attr("out_type", dtypes.int32)) for x in values]


@rule("ConcatOffset")
def _concat_offsets(node: Node, name: str, axis: Tensor, *shapes: Tensor) -> list[Tensor]:
    rank = shaping.size(shapes[0])
    on_axis = casting.cast(logic.equal(filling.range(rank), axis % rank), dtypes.int32)
    offsets = [filling.zeros_like(shapes[0])]
    for shape in shapes[:-1]:
        offsets.append(offsets[-1] + shape * on_axis)
    return offsets


@rule("ClipByValue")
def _clip(node: Node, name: str, x: Tensor, low: Tensor, high: Tensor) -> Tensor:
    return clipping.clip_by_value(x, low, high)


@rule("ApproximateEqual")
def _approximately_equal(node: Node, name: str, x: Tensor, y: Tensor) -> Tensor:
    return elementary.abs(x - y) < node.attr("tolerance", 1e-5)


@rule("ConjugateTranspose")
def _conjugate_transpose(node: Node, name: str, x: Tensor, order: Tensor) -> Tensor:
    return shaping.transpose(complex_numbers.conj(x), order, name)


@rule("Empty")
def _empty(node: Node, name: str, shape: Tensor) -> Tensor:
    return filling.zeros(shape, node.attr("dtype"))


@rule("SoftplusGrad")
def _softplus_gradient(node: Node, name: str, upstream: Tensor, x: Tensor) -> Tensor:
    return upstream * elementary.sigmoid(x)


@rule("SoftsignGrad")
def _softsign_gradient(node: Node, name: str, upstream: Tensor, x: Tensor) -> Tensor:
    return upstream / arithmetic.square(1 + elementary.abs(x))


def _gradients(function: Callable[..., Tensor], upstream: Tensor, *inputs: Tensor) -> list[Tensor]:
    own = [REGISTRY["Snapshot"]()(x) for x in inputs]
    return autodiff.gradients(function(*own), own, upstream, stop_gradients=own)


@rule("LRN")
def _local_response(node: Node, name: str, x: Tensor) -> Tensor:
    given = {
        key: node.attr(key)
        for key in ("depth_radius", "bias", "alpha", "beta")
        if key in node.message.attr
    }
    return normalization.local_response_normalization(x, **given)


@rule("LRNGrad")
def _local_response_gradient(node: Node, name: str, upstream: Tensor, x: Tensor, y: Tensor) -> Any:
    return _gradients(lambda x: _local_response(node, name, x), upstream, x)[0]


@rule("BatchNormWithGlobalNormalization")
def _global_batch_norm(node: Node, name: str, *inputs: Any) -> Tensor:
    options = node.attr("variance_epsilon"), node.attr("scale_after_normalization")
    return normalization.batch_norm_with_global_normalization(*(*inputs, *options))


def _batch_norm(node: Node, x: Tensor, scale: Tensor, offset: Tensor, *moments: Tensor) -> Any:
    is_training = node.attr("is_training", True)
    mean, variance = (None, None) if is_training else moments[:2]
    x.set_shape([None] * 4)
    options = node.attr("epsilon", 1e-4), node.attr("data_format", "NHWC"), is_training
    return normalization.fused_batch_norm(x, scale, offset, mean, variance, *options)


@rule("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3")
def _fused_batch_norm(node: Node, name: str, *inputs: Tensor) -> list[Tensor]:
    y, mean, variance = _batch_norm(node, *inputs)
    # The rest are scratch space for the gradient, which here works them out again.
    return [y, mean, variance, mean, variance] + [mean] * node.type.endswith("V3")


@rule("FusedBatchNormGrad FusedBatchNormGradV2 FusedBatchNormGradV3")
def _fused_batch_norm_gradient(
    node: Node, name: str, upstream: Tensor, x: Tensor, scale: Tensor, *moments: Tensor
) -> list[Tensor]:
    def forward(*inputs: Tensor) -> Tensor:
        return _batch_norm(node, *inputs, *moments)[0]

    nothing = constant([], scale.dtype.base_dtype)
    return [*_gradients(forward, upstream, x, scale, filling.zeros_like(scale)), nothing, nothing]


def _composed(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda node, name, *inputs: function(*inputs)


RULES |= {
    "AdjustContrastv2": _composed(colour.adjust_contrast),
    "AdjustHue": _composed(colour.adjust_hue),
    "AdjustSaturation": _composed(colour.adjust_saturation),
    "HSVToRGB": _composed(colour.hsv_to_rgb),
    "RGBToHSV": _composed(colour.rgb_to_hsv),
}


# Lists. They may all grow, as TensorFlow's do when they are scattered into.


@rule("TensorArrayCloseV3 StackCloseV2")
def _close(node: Node, name: str, handle: Tensor) -> Operation:
    with handle.graph.control_dependencies([handle]):
        return basic.no_op(name)


def _new_list(size: Any = 0, name: str | None = None) -> Tensor:
    return lists.ListNew(dynamic_size=True)(size, name=name)


@rule("TensorListReserve EmptyTensorList")
def _reserve(node: Node, name: str, shape: Tensor, size: Tensor) -> Tensor:
    return _new_list(size if node.type == "TensorListReserve" else 0, name)


@rule("TensorListResize")
def _resize(node: Node, name: str, listed: Tensor, size: Tensor) -> Tensor:
    # tfcore writes one before each write to a list that may grow.
    if size.op.type != "Maximum" or [x.type for x in node.consumers] != ["TensorListSetItem"]:
        raise NotImplementedError("other than to make room for a write")
    return listed


@rule("TensorListSetItem")
def _set_item(node: Node, name: str, listed: Tensor, index: Tensor, value: Tensor) -> Tensor:
    index.set_shape([])
    return lists.ListPut()(listed, index, value, name=name)


@rule("TensorListPushBack")
def _push(node: Node, name: str, listed: Tensor, value: Tensor) -> Tensor:
    return lists.ListPut()(listed, lists.ListSize()(listed), value, name=name)


@rule("TensorListScatterIntoExistingList")
def _scatter(node: Node, name: str, listed: Tensor, value: Tensor, indices: Tensor) -> Tensor:
    return lists.ListPut()(listed, indices, value, name=name)


@rule("TensorListSplit")
def _split(node: Node, name: str, value: Tensor, shape: Tensor, lengths: Tensor) -> Tensor:
    return lists.ListPut(by_lengths=True)(_new_list(), lengths, value, name=name)


@rule("TensorListGetItem TensorListGather")
def _get(node: Node, name: str, listed: Tensor, positions: Tensor, shape: Tensor) -> Tensor:
    positions.set_shape([None] * (node.type == "TensorListGather"))
    known = static_contents(shape)
    sizes = (
        None
        if known is None or not known.ndim
        else [x if (x or 0) >= 0 else None for x in known.tolist()]
    )
    get = lists.ListGet(T=node.attr("element_dtype"), element_shape=TensorShape(sizes))
    return get(listed, positions, name=name)


@rule("TensorListConcat")
def _concat_list(node: Node, name: str, listed: Tensor) -> Operation:
    return _same_as("ListConcat", T=node.attr("element_dtype"))(node, name, listed)


RULES["TensorListLength"] = _same_as("ListSize")
RULES[list_functions.SUM] = _same_as("ListSum")


def _list_function(kind: str, layout: str, dtype: DType) -> Callable[..., Tensor]:
    def build(node: Node, name: str, *inputs: Tensor) -> Tensor:
        inputs[kind == "ListTake"].set_shape([None] * (layout != "item"))
        typed = {"T": dtype} if kind == "ListTake" else {}
        return REGISTRY[kind](by_lengths=layout == "lengths", **typed)(*inputs, name=name)

    return build


RULES |= {
    list_functions.function_name(*case): _list_function(*case)
    for case in itertools.product(("ListOf", "ListTake"), list_functions.LAYOUTS, dtypes.ANY)
}

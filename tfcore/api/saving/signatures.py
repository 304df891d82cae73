"""A SavedModel's signatures, and the names that TensorFlow Serving looks for in them."""

from collections.abc import Mapping
from typing import Any

from tfcore.formats import protos
from tfcore.graph import dtypes
from tfcore.graph.composite import SparseTensor
from tfcore.graph.defaults import get_default_graph
from tfcore.graph.scoped_names import with_scope
from tfcore.graph.serialization import shape_to_proto
from tfcore.graph.tensor import Tensor

DEFAULT_SERVING_SIGNATURE_DEF_KEY = "serving_default"
CLASSIFY_INPUTS = PREDICT_INPUTS = REGRESS_INPUTS = "inputs"
PREDICT_OUTPUTS = REGRESS_OUTPUTS = "outputs"
CLASSIFY_OUTPUT_CLASSES = "classes"
CLASSIFY_OUTPUT_SCORES = "scores"
CLASSIFY_METHOD_NAME = "tensorflow/serving/classify"
PREDICT_METHOD_NAME = "tensorflow/serving/predict"
REGRESS_METHOD_NAME = "tensorflow/serving/regress"

_SPARSE_PARTS = ("indices", "values", "dense_shape")


def build_tensor_info(tensor: Any) -> Any:
    info = protos.TensorInfo(
        dtype=int(tensor.dtype), tensor_shape=shape_to_proto(tensor.get_shape())
    )
    if isinstance(tensor, SparseTensor):
        for part in _SPARSE_PARTS:
            setattr(info.coo_sparse, f"{part}_tensor_name", getattr(tensor, part).name)
    else:
        info.name = tensor.name
    return info


def get_tensor_from_tensor_info(
    tensor_info: Any, graph: Any = None, import_scope: str | None = None
) -> Any:
    def find(name: str) -> Tensor:
        return (graph or get_default_graph()).get_tensor_by_name(with_scope(name, import_scope))

    if tensor_info.HasField("coo_sparse"):
        names = (getattr(tensor_info.coo_sparse, f"{part}_tensor_name") for part in _SPARSE_PARTS)
        return SparseTensor(*map(find, names))
    if not tensor_info.HasField("name"):
        raise ValueError("The TensorInfo names no tensor.")
    return find(tensor_info.name)


def build_signature_def(inputs: Any = None, outputs: Any = None, method_name: Any = None) -> Any:
    return protos.SignatureDef(inputs=inputs, outputs=outputs, method_name=method_name)


def _signature(inputs: Mapping[str, Any], outputs: Mapping[str, Any], method_name: str) -> Any:
    given = [
        {key: x for key, x in (side or {}).items() if x is not None} for side in (inputs, outputs)
    ]
    if not all(given):
        raise ValueError(f"A {method_name} signature needs inputs and outputs.")
    infos = [{key: build_tensor_info(x) for key, x in side.items()} for side in given]
    signature = build_signature_def(infos[0], infos[1], method_name)
    if not is_valid_signature(signature):
        raise ValueError(
            f"A {method_name} signature takes a string tensor of examples, and gives classes as "
            "strings and scores or predictions as float32."
        )
    return signature


def predict_signature_def(inputs: Mapping[str, Any], outputs: Mapping[str, Any]) -> Any:
    return _signature(inputs, outputs, PREDICT_METHOD_NAME)


def regression_signature_def(examples: Tensor, predictions: Tensor) -> Any:
    return _signature(
        {REGRESS_INPUTS: examples}, {REGRESS_OUTPUTS: predictions}, REGRESS_METHOD_NAME
    )


def classification_signature_def(examples: Tensor, classes: Any, scores: Any) -> Any:
    outputs = {CLASSIFY_OUTPUT_CLASSES: classes, CLASSIFY_OUTPUT_SCORES: scores}
    return _signature({CLASSIFY_INPUTS: examples}, outputs, CLASSIFY_METHOD_NAME)


def is_valid_signature(signature_def: Any) -> bool:
    if signature_def is None or not (signature_def.inputs and signature_def.outputs):
        return False
    allowed = {
        REGRESS_METHOD_NAME: {(REGRESS_OUTPUTS, int(dtypes.float32))},
        CLASSIFY_METHOD_NAME: {
            (CLASSIFY_OUTPUT_CLASSES, int(dtypes.string)),
            (CLASSIFY_OUTPUT_SCORES, int(dtypes.float32)),
        },
    }.get(signature_def.method_name)
    if allowed is None:
        return signature_def.method_name == PREDICT_METHOD_NAME
    inputs, outputs = (
        {(key, info.dtype) for key, info in side.items()}
        for side in (signature_def.inputs, signature_def.outputs)
    )
    return inputs == {("inputs", int(dtypes.string))} and outputs <= allowed

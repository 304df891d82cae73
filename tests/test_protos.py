"""Our message definitions, and graphs and arrays written with them."""

import copy
import pickle

import numpy as np
import pytest
from google.protobuf import text_format
from tensorboard.compat.proto import config_pb2, event_pb2, graph_pb2, meta_graph_pb2

import tfcore as tf
from tfcore.formats import protos
from tfcore.graph import dtypes
from tfcore.graph.serialization import declared_types
from tfcore.ops import all_ops


def differences(ours, theirs, seen):
    """Fields that later TensorFlows dropped are passed over."""
    if ours.full_name in seen:
        return
    seen.add(ours.full_name)
    for field in ours.fields:
        other = theirs.fields_by_number.get(field.number)
        if other is None and field.name not in theirs.fields_by_name:
            continue
        if other is None or describe(field) != describe(other):
            yield field.full_name
        elif field.message_type:
            yield from differences(field.message_type, other.message_type, seen)
        elif field.enum_type:
            numbers = {value.name: value.number for value in other.enum_type.values}
            yield from (v.name for v in field.enum_type.values if numbers[v.name] != v.number)


def describe(field):
    oneof = field.containing_oneof
    return field.name, field.type, field.is_repeated, oneof and oneof.name


@pytest.mark.parametrize(
    "theirs",
    [
        config_pb2.ConfigProto,
        config_pb2.RunMetadata,
        config_pb2.RunOptions,
        event_pb2.Event,
        meta_graph_pb2.MetaGraphDef,
    ],
)
def test_definitions_agree_with_tensorboards(theirs):
    seen = set()
    ours = getattr(protos, theirs.__name__)
    assert list(differences(ours.DESCRIPTOR, theirs.DESCRIPTOR, seen)) == []
    assert len(seen) > 3


def test_messages_pickle_and_copy():
    for message in (tf.ConfigProto(device_count={"GPU": 1}), tf.Summary.Value(tag="nested")):
        assert pickle.loads(pickle.dumps(message)) == copy.deepcopy(message) == message


def test_a_graph_reads_back_from_bytes_and_text():
    tf.matmul(tf.Variable([[1.0, 2.0]]), tf.placeholder(tf.float32), transpose_b=True)
    ours = tf.get_default_graph().as_graph_def(add_shapes=True)
    theirs = graph_pb2.GraphDef.FromString(ours.SerializeToString())
    assert text_format.MessageToString(theirs) == str(ours)
    assert text_format.Parse(str(ours), tf.GraphDef()) == ours


def test_every_attribute_type_can_be_written():
    single = [bool, int, float, str, bytes, tf.DType, tf.TensorShape, np.ndarray]
    writable = [*single, *(tuple[kind, ...] for kind in single)]
    for op in all_ops().values():
        declared = op.attr_types | declared_types(op)
        assert [name for name in op.attr_types if declared[name] not in writable] == [], op


@pytest.mark.parametrize("dtype", sorted(dtypes.NUMBERS | {tf.bool}, key=int), ids=repr)
@pytest.mark.parametrize("shape", [(), (1, 1), (0, 2), (3, 2), (2000,)])
def test_arrays_survive_a_tensor_proto(dtype, shape):
    varied = np.random.default_rng(0).integers(0, 100, shape).astype(dtype.numpy)
    for array in (varied, varied.T, np.ones(shape, dtype.numpy)):
        written = tf.make_tensor_proto(array).SerializeToString()
        read = tf.make_ndarray(protos.TensorProto.FromString(written))
        np.testing.assert_array_equal(read, array, strict=True)


def test_a_large_constant_of_one_value_is_written_once():
    zeros = np.zeros(100_000, np.float32)
    assert tf.make_tensor_proto(zeros).ByteSize() < 20
    zeros[-1] = -0.0
    assert np.signbit(tf.make_ndarray(tf.make_tensor_proto(zeros))[-1])

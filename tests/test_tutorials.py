"""What the classic TensorFlow 1 tutorials do, and what 1.15.5 does where they are wrong."""

import numpy as np
import pytest

import tfcore as tf


def operations():
    return tf.get_default_graph().get_operations()


def test_tensors_belong_to_the_default_graph():
    a = tf.constant([1.0, 2.0])
    assert a.graph is tf.get_default_graph()
    with tf.Graph().as_default() as other:
        assert tf.constant(1).graph is other
    tf.reset_default_graph()
    assert tf.get_default_graph() not in (a.graph, other)
    assert operations() == []


def test_printed_tensors():
    a, b = tf.constant(3.0), tf.constant(4.0)
    printed = [a, b, a + b, tf.constant(1, name="value1"), tf.placeholder(tf.string, [None])]
    assert list(map(str, printed)) == [
        'Tensor("Const:0", shape=(), dtype=float32)',
        'Tensor("Const_1:0", shape=(), dtype=float32)',
        'Tensor("add:0", shape=(), dtype=float32)',
        'Tensor("value1:0", shape=(), dtype=int32)',
        'Tensor("Placeholder:0", shape=(?,), dtype=string)',
    ]
    cube = tf.constant(np.arange(24).reshape(4, 2, 3).tolist(), name="tens1")
    assert str(cube) == 'Tensor("tens1:0", shape=(4, 2, 3), dtype=int32)'
    assert str(cube.get_shape()) == "(4, 2, 3)"


def test_printed_vector_sum():
    total = tf.constant([1.0, 2.0], name="a") + tf.constant([2.0, 3.0], name="b")
    assert str(total) == 'Tensor("add:0", shape=(2,), dtype=float32)'
    assert total.op.type == "AddV2"


def test_add_of_two_numbers_is_three_operations():
    total = tf.add(3, 4)
    assert str(total) == 'Tensor("Add:0", shape=(), dtype=int32)'
    assert [(op.name, op.type) for op in operations()] == [
        ("Add/x", "Const"),
        ("Add/y", "Const"),
        ("Add", "Add"),
    ]


def test_an_operation_prints_as_its_node_def():
    total = tf.add(tf.constant(1, name="a"), tf.constant(2, name="b"))
    assert len(operations()) == 3
    assert str(total.op) == (
        'name: "Add"\nop: "Add"\ninput: "a"\ninput: "b"\n'
        'attr {\n  key: "T"\n  value {\n    type: DT_INT32\n  }\n}\n'
    )
    assert " ".join(str(operations()[0]).split()) == (
        'name: "a" op: "Const" attr { key: "dtype" value { type: DT_INT32 } } '
        'attr { key: "value" value { tensor { dtype: DT_INT32 tensor_shape { } int_val: 1 } } }'
    )


def test_printed_values(engine):
    with tf.Session() as session:
        assert str(session.run(tf.constant("Hello World!"))) == "b'Hello World!'"
        seven = session.run(tf.add(3, 4))
        assert (str(seven), type(seven)) == ("7", np.int32)
        assert str(session.run(tf.constant(3.0) + tf.constant(4.0))) == "7.0"
        assert str(tf.subtract(tf.multiply(2, 4), 3).eval()) == "5"
        assert f"result={session.run(tf.constant(1) + tf.constant(2))}" == "result=3"


def test_basic_ops(engine):
    cube = tf.reshape(tf.constant(list(range(24)), dtype=tf.int64), [4, 2, 3])
    element, words = cube[1, 0, 2], tf.placeholder(tf.string, [None])
    sparse = tf.SparseTensor([[0, 0], [1, 2]], [1, 2], [3, 4])
    assert element.op.name == "strided_slice"
    assert not hasattr(cube, "reshape")
    with tf.Session() as session:
        assert element.eval() == 8
        assert tf.constant(-1.0, shape=[2, 2]).eval().tolist() == [[-1, -1], [-1, -1]]
        assert tf.zeros([2]).eval().tolist() == [0, 0]
        assert session.run(words, {words: ["a", "b"]}).tolist() == [b"a", b"b"]
        assert session.run(sparse).indices.tolist() == [[0, 0], [1, 2]]
        noise = tf.random_normal([4000], mean=1, stddev=2, seed=0).eval()
    np.testing.assert_allclose([noise.mean(), noise.std()], [1, 2], atol=0.1)


def test_two_graphs_keep_their_own_variables(engine):
    printed = []
    for initializer in (tf.zeros_initializer, tf.ones_initializer()):
        graph = tf.Graph()
        with graph.as_default():
            tf.get_variable("v", shape=[1], initializer=initializer)
        with tf.Session(graph=graph) as session:
            assert tf.get_default_graph() is graph
            tf.global_variables_initializer().run()
            with tf.variable_scope("", reuse=True):
                printed.append(str(session.run(tf.get_variable("v"))))
    assert printed == ["[0.]", "[1.]"]


def test_reuse_flags():
    with tf.variable_scope("root"):
        flags = [tf.get_variable_scope().reuse]
        with tf.variable_scope("foo", reuse=True):
            flags.append(tf.get_variable_scope().reuse)
            with tf.variable_scope("bar"):
                flags.append(tf.get_variable_scope().reuse)
    assert list(map(str, flags)) == ["False", "True", "True"]


def test_variable_names_and_reuse():
    made = [tf.get_variable("v", [1], initializer=tf.constant_initializer(1.0))]
    with tf.variable_scope("foo"):
        made.append(tf.get_variable("v", [1]))
        with tf.variable_scope("bar"):
            made.append(tf.get_variable("v", [1]))
        made.append(tf.get_variable("v1", [1]))
    assert [variable.name for variable in made] == ["v:0", "foo/v:0", "foo/bar/v:0", "foo/v1:0"]
    assert repr(made[0]) == "<tf.Variable 'v:0' shape=(1,) dtype=float32_ref>"
    with tf.variable_scope("", reuse=True):
        assert tf.get_variable("foo/bar/v", [1]) == made[2]
    with tf.variable_scope("foo"), pytest.raises(ValueError, match="foo/v already exists"):
        tf.get_variable("v", [1])


def test_variable_and_get_variable_are_not_the_same():
    plain = tf.Variable([1.0], name="v")
    with tf.variable_scope("", reuse=True), pytest.raises(ValueError, match="does not exist"):
        tf.get_variable("v", [1])
    assert (plain.name, tf.get_variable("v", [1]).name) == ("v:0", "v_1:0")


def test_variables_and_sparse_tensors_are_not_tensors():
    assert not isinstance(tf.Variable(1), tf.Tensor)
    assert not isinstance(tf.SparseTensor([[0]], [1], [1]), tf.Tensor)


def test_variables_need_their_initializer_run(engine):
    a, b = tf.Variable(1), tf.Variable(2)
    with pytest.raises(TypeError, match="'y'"):
        tf.add(a)
    total = tf.add(a, b)
    assert [op.type for op in operations()] == ["Const", "VariableV2", "Assign", "Identity"] * 2 + [
        "Add"
    ]
    init = tf.initialize_all_variables()
    assert (init.name, init.type) == ("init", "NoOp")
    with tf.Session() as session:
        with pytest.raises(
            tf.errors.FailedPreconditionError,
            match="Attempting to use uninitialized value Variable",
        ):
            session.run(total)
        session.run(init)
        assert session.run(total) == 3


@pytest.mark.parametrize(
    ("read", "expected"), [(lambda x: x, [0.0] * 5), (tf.identity, [1.0, 2.0, 3.0, 4.0, 5.0])]
)
def test_control_dependencies_bind_only_new_ops(engine, read, expected):
    x = tf.Variable(0.0)
    with tf.get_default_graph().control_dependencies([tf.assign_add(x, 1)]):
        y = read(x)
    with tf.Session():
        tf.global_variables_initializer().run()
        assert [y.eval() for _ in range(5)] == expected


@pytest.mark.parametrize(
    "combine",
    [lambda a, b: a + b, lambda a, b: a * b, lambda a, b: a / b, tf.add, lambda a, b: a + 1.5],
)
def test_mismatched_dtypes_are_type_errors(combine):
    with pytest.raises(TypeError, match="int32"):
        combine(tf.constant([1, 2]), tf.constant([2.0, 3.0]))


def test_converting_to_another_dtype_is_a_value_error():
    with pytest.raises(ValueError, match="requested dtype float32"):
        tf.convert_to_tensor(tf.constant(1), tf.float32)


def test_there_are_23_dtypes():
    found = {getattr(tf.dtypes, name) for name in dir(tf.dtypes)}
    assert len([dtype for dtype in found if isinstance(dtype, tf.DType)]) == 23


def test_collections():
    graph = tf.get_default_graph()
    assert graph.collections == []
    variable = tf.Variable(1.0)
    assert sorted(graph.get_all_collection_keys()) == ["trainable_variables", "variables"]
    assert tf.get_collection(tf.GraphKeys.VARIABLES) == tf.global_variables() == [variable]
    tf.add_to_collection("mine", variable)
    assert tf.get_collection("mine") == [variable]
    assert len({key for name, key in vars(tf.GraphKeys).items() if name.isupper()}) == 32


def test_a_device_scope_belongs_to_its_graph():
    a = tf.constant(1)
    with tf.Graph().device("/cpu:0"):
        assert (a + a).device == ""
    with tf.get_default_graph().device("/cpu:0"):
        assert (a + a).device == "/device:CPU:0"


def test_a_missing_gpu_fails_every_run_unless_placement_is_soft(engine):
    unrelated = tf.constant(1)
    with tf.device("/gpu:0"):
        total = tf.add(3, 4)
    config = tf.ConfigProto(device_count={"GPU": 0})
    with pytest.raises(tf.errors.InvalidArgumentError, match="allow_soft_placement"):
        tf.Session(config=config).run(unrelated)
    config.allow_soft_placement = True
    assert tf.Session(config=config).run(total) == 7


def test_logged_placement(engine, capsys):
    config = tf.ConfigProto(log_device_placement=True, device_count={"GPU": 0})
    config.gpu_options.allow_growth = True
    config.gpu_options.per_process_gpu_memory_fraction = 0.4
    tf.Session(config=config).run(tf.add(3, 4), feed_dict=None, options=None, run_metadata=None)
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == "Device mapping:"
    assert "Add: (Add): /job:localhost/replica:0/task:0/device:CPU:0" in lines


def test_the_ways_to_make_a_session_the_default(engine):
    total, session = tf.add(3, 4), tf.Session()
    with session.as_default():
        assert total.eval() == 7
    assert total.eval(session=session) == 7
    session.close()
    with pytest.raises(RuntimeError, match="closed Session"):
        session.run(total)
    interactive = tf.InteractiveSession()
    assert total.eval() == 7
    interactive.close()
    with pytest.raises(ValueError, match="No default session"):
        total.eval()

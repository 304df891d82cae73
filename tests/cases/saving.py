"""Savers, checkpoint readers, imported graphs and SavedModels."""

import os

import numpy as np


def _started(tf):
    session = tf.Session()
    session.run(tf.global_variables_initializer())
    return session


def _read(path):
    with open(path, "rb") as file:
        return file.read()


def _outcome(action):
    try:
        return action()
    except Exception as error:
        return type(error).__name__


def bytes_of_every_kind_of_tensor(tf):
    for dtype in ("float16", "float64", "int8", "uint8", "int64", "bool", "complex64"):
        tf.Variable(np.arange(3).astype(dtype), name=dtype)
    tf.Variable([[b"", b"\0\xff" * 70]], name="text")
    tf.Variable(np.zeros((0, 2), np.int32), name="empty")
    for number in range(20):
        tf.Variable(number, name=f"layer/{number}")
    parts = tf.fixed_size_partitioner(2)
    tf.get_variable("parts", [130, 1], tf.int8, tf.ones_initializer(), partitioner=parts)
    tf.train.Saver().save(_started(tf), "./m")
    return [_read(f"m.{suffix}").hex() for suffix in ("index", "data-00000-of-00001")]


def nodes_of_a_saver(tf):
    tf.Variable(1.0, name="b"), tf.Variable([1], name="a")
    before = len(tf.get_default_graph().get_operations())
    saver = tf.train.Saver(max_to_keep=2)
    nodes = tf.get_default_graph().as_graph_def().node[before:]
    return [[[node.name, node.op] for node in nodes], str(saver.as_saver_def())]


def old_checkpoints_are_deleted(tf):
    step = tf.Variable(4, name="step")
    session, seen = _started(tf), []
    for folder, options in enumerate(
        [{"max_to_keep": 2}, {"max_to_keep": None}, {"max_to_keep": 1, "pad_step_number": True}]
    ):
        saver = tf.train.Saver(**options)
        for number in (1, 2, np.int64(1), step):
            saver.save(session, f"{folder}/m", number, write_meta_graph=number == 2)
        state = tf.train.get_checkpoint_state(str(folder))
        seen += [sorted(os.listdir(str(folder))), saver.last_checkpoints, str(state)]
        seen.append(_read(f"{folder}/checkpoint"))
    return seen


def relative_paths_and_another_state_file(tf):
    tf.Variable(1)
    saver = tf.train.Saver(save_relative_paths=True)
    saver.save(_started(tf), os.path.abspath("out/m"), 3, latest_filename="best")
    return [_read("out/best"), *(tf.train.latest_checkpoint("out", x) for x in (None, "best"))]


def renamed_reshaped_and_repartitioned(tf):
    values = np.arange(12, dtype=np.float32).reshape(4, 3)
    whole = tf.Variable(values, name="whole")
    split = tf.get_variable("p0", [4, 3], partitioner=tf.fixed_size_partitioner(2, axis=1))
    flat, session = tf.Variable(tf.zeros([12])), tf.Session()
    session.run(whole.initializer)
    tf.train.Saver({"w": whole}).save(session, "./a")
    tf.train.Saver({"w": flat}, reshape=True).restore(session, "./a")
    tf.train.Saver({"p0": whole}).save(session, "./b")
    tf.train.Saver([split]).restore(session, "./b")
    tf.train.Saver([split]).save(session, "./c")
    return [session.run([flat, list(split)]), tf.train.load_variable("./c", "p0:0")]


def misuse_of_a_saver(tf):
    empty = [_outcome(tf.train.Saver), tf.train.Saver(allow_empty=True).saver_def]
    v, other = tf.Variable([1.0], name="v"), tf.Variable([1.0, 2.0], name="other")
    count = tf.Variable([1], name="count")
    session, saver = _started(tf), tf.train.Saver([v])
    saver.save(session, "./m")
    actions = [
        lambda: saver.restore(session, None),
        lambda: saver.restore(session, "./absent"),
        lambda: saver.save(tf.Session(), "./uninitialised"),
        lambda: saver.save(session, "./checkpoint"),
        lambda: saver.save(session, "./m", latest_filename="a/b"),
        lambda: saver.save(None, "./m"),
        lambda: tf.train.Saver({"v": other}).restore(session, "./m"),
        lambda: tf.train.Saver({"v": count}).restore(session, "./m"),
        lambda: tf.train.Saver({"a": v, "b": v}),
        lambda: tf.train.Saver([v * 2]),
        lambda: tf.train.Saver(v),
        lambda: tf.train.Saver(defer_build=True).save(session, "./m"),
        lambda: tf.train.NewCheckpointReader("./absent"),
        lambda: tf.train.NewCheckpointReader("./m").get_tensor("absent"),
        lambda: tf.train.import_meta_graph("./absent.meta"),
    ]
    return empty + [_outcome(action) for action in actions]


def reading_by_name(tf):
    tf.Variable([[1, 2]], name="a/b"), tf.Variable(b"x", name="text")
    reader = tf.train.load_checkpoint(tf.train.Saver().save(_started(tf), "./m"))
    return [
        reader.debug_string(),
        reader.get_variable_to_shape_map()["a/b"],
        reader.get_variable_to_dtype_map()["text"].name,
        [reader.has_tensor("a"), reader.get_tensor("text"), reader.get_tensor("a/b")],
        tf.train.list_variables("."),
    ]


def starting_from_a_checkpoint(tf):
    for name, value in [("old/a", [1.0, 2.0]), ("old/b/c", [3.0]), ("d", [4.0]), ("e", [5.0])]:
        tf.Variable(value, name=name)
    tf.train.Saver().save(_started(tf), "./m")
    with tf.Graph().as_default():
        tf.get_variable("new/a", [2], partitioner=tf.fixed_size_partitioner(2))
        made = [tf.get_variable(name, [1]) for name in ("new/b/c", "x", "y", "top/d", "warm")]
        tf.train.init_from_checkpoint(".", {"old/": "new/", "d": "x", "e": made[2], "/": "top/"})
        tf.train.warm_start("./m", "warm", var_name_to_prev_var_name={"warm": "e"})
        bad = [{"absent": "x"}, {"old/a": "x"}, {"d": "absent"}]
        failures = [_outcome(lambda m=m: tf.train.init_from_checkpoint(".", m)) for m in bad]
        return [_started(tf).run(tf.global_variables()), failures]


def _small_graph(tf):
    with tf.Graph().as_default() as graph:
        x = tf.placeholder(tf.float32, [None], name="x")
        tf.split(tf.identity(x * 2, "twice"), 2, name="halves")
    return graph.as_graph_def()


def names_of_imported_nodes(tf):
    graph_def, found = _small_graph(tf), []
    for name in (None, None, "", "", "a/b"):
        found += tf.import_graph_def(graph_def, None, ["halves:1", "twice"], name)
    with tf.name_scope("outer"):
        found += tf.import_graph_def(graph_def, {"x": tf.ones([4])}, ["halves:1"])
    return [[x.name for x in found], tf.constant(1, name="twice").name, tf.Session().run(found[-1])]


def misuse_of_import(tf):
    graph_def, broken = _small_graph(tf), _small_graph(tf)
    del broken.node[0]
    actions = [
        lambda: tf.import_graph_def(graph_def, {"absent:0": tf.ones([])}),
        lambda: tf.import_graph_def(graph_def, {"x:0": tf.ones([2], tf.int32)}),
        lambda: tf.import_graph_def(graph_def, return_elements=["absent:0"]),
        lambda: tf.import_graph_def(graph_def, return_elements=["x:3"]),
        lambda: tf.import_graph_def(broken),
        lambda: tf.import_graph_def("graph.pb"),
        lambda: tf.graph_util.extract_sub_graph(graph_def, ["absent"]),
    ]
    return [_outcome(action) for action in actions]


def collections_and_scopes_of_a_meta_graph(tf):
    outside = tf.placeholder(tf.float32, [], name="outside")
    with tf.name_scope("inner"):
        tf.add_to_collection("nodes", tf.multiply(outside, tf.Variable(3.0, name="v"), "y"))
    for key, value in [("ints", 1), ("floats", 0.5), ("words", "a")]:
        tf.add_to_collection(key, value)
    tf.train.get_or_create_global_step()
    tf.train.Saver().save(_started(tf), "./m")
    tf.train.export_meta_graph("part.txt", as_text=True, export_scope="inner")
    with tf.Graph().as_default(), tf.Session() as session:
        mapped = {"outside:0": tf.constant(2.0)}
        saver = tf.train.import_meta_graph("m.meta", import_scope="new", input_map=mapped)
        saver.restore(session, "./m")
        mapped = {"$unbound_inputs_outside": tf.constant(5.0)}
        tf.train.import_meta_graph("part.txt", import_scope="part", input_map=mapped)
        session.run(tf.global_variables()[-1].initializer)
        return [
            [tf.get_collection(key) for key in ("ints", "floats", "words")],
            [[v.name, v.trainable] for v in tf.global_variables()],
            tf.trainable_variables()[0] is tf.global_variables()[0],
            session.run(tf.get_collection("nodes")),
        ]


def freezing_some_variables(tf):
    a, b = tf.Variable([1.0], name="a"), tf.Variable(2.0, name="b")
    tf.add(tf.identity(a), b, name="y")
    session = _started(tf)
    frozen = tf.graph_util.convert_variables_to_constants(
        session, session.graph_def, ["y"], variable_names_blacklist=["b"]
    )
    lean = tf.graph_util.remove_training_nodes(frozen)
    path = tf.train.write_graph(lean, "new/folder", "g.pbtxt")
    return [path, [[node.name, node.op, list(node.input)] for node in lean.node]]


def saved_model_with_assets_and_two_graphs(tf):
    with open("words.txt", "w") as file:
        file.write("a")
    x, asset = tf.placeholder(tf.float32, [None], name="x"), tf.constant("words.txt")
    path = tf.Variable("", collections=[], name="path")
    y = x * tf.Variable(2.0)
    signature = tf.saved_model.predict_signature_def({"x": x}, {"y": y})
    builder = tf.saved_model.Builder("out")
    builder.add_meta_graph_and_variables(
        _started(tf), ["train"], assets_collection=[asset], main_op=path.assign(asset).op
    )
    builder.add_meta_graph(["serve", "gpu"], {"predict": signature})
    builder.save(as_text=True)
    with tf.Graph().as_default(), tf.Session() as session:
        failures = [
            _outcome(lambda: tf.saved_model.load(session, ["serve"], "out")),
            _outcome(lambda: tf.saved_model.load(session, ["serve"], "absent")),
            _outcome(lambda: tf.saved_model.Builder("out")),
        ]
        tf.saved_model.load(session, ["train"], "out")
        found = session.run("path:0")
        loaded = tf.saved_model.load(session, ["gpu", "serve"], "out", import_scope="again")
        return [
            failures,
            sorted(os.path.join(at, name) for at, _, names in os.walk("out") for name in names),
            str(loaded.signature_def["predict"]),
            [found, session.run("again/" + y.name, {"again/x:0": [3.0]})],
        ]


def _attr(tf, value):
    if isinstance(value, tf.DType):
        return tf.AttrValue(type=value.as_datatype_enum)
    field = {bool: "b", int: "i", float: "f", bytes: "s"}[type(value)]
    return tf.AttrValue(**{field: value})


def _run_node(tf, kind, inputs, **attrs):
    with tf.Graph().as_default() as graph:
        names = [tf.constant(value).op.name for value in inputs]
    graph_def = graph.as_graph_def()
    node = graph_def.node.add(name="node", op=kind, input=names)
    for key, value in attrs.items():
        node.attr[key].CopyFrom(_attr(tf, value))
    (op,) = tf.import_graph_def(graph_def, return_elements=["node"])
    return tf.Session().run(list(op.outputs))


def nodes_that_tfcore_composes(tf):
    real, whole = {"T": tf.float32}, tf.int32
    image = np.random.RandomState(0).uniform(0, 1, (1, 2, 2, 3)).astype(np.float32)
    matrix, vector, window = image[0, 0], image[0, 1, 0], [1, 2, 2, 1]
    boxes = [[0.0, 0.0, 1.0, 1.0], [0.0, 0.0, 1.0, 0.9], [2.0, 2.0, 3.0, 3.0]]
    nodes = [
        ("Gather", [matrix, [1, 1]], {"Tparams": tf.float32, "Tindices": whole}),
        ("Concat", [1, matrix, matrix], dict(real, N=2)),
        ("ConcatOffset", [-1, [2, 3], [2, 5], [2, 1]], {"N": 3}),
        ("ShapeN", [matrix, vector], dict(real, N=2)),
        ("InTopK", [matrix, [0, 2]], {"k": 2}),
        ("BiasAddV1", [matrix, vector], real),
        ("InvGrad", [matrix, matrix], real),
        ("ClipByValue", [matrix, 0.5, 0.6], real),
        ("ApproximateEqual", [vector, matrix[0]], dict(real, tolerance=0.15)),
        ("ConjugateTranspose", [[[1j, 2j]], [1, 0]], {"T": tf.complex128}),
        ("Empty", [[2]], {"dtype": whole, "init": True}),
        ("PreventGradient", [vector], real),
        ("GuaranteeConst", [vector], real),
        ("DeepCopy", [vector], real),
        ("ParallelDynamicStitch", [[2, 0, 1], vector], dict(real, N=1)),
        ("MaxPoolV2", [image, window, window], {"padding": b"SAME"}),
        ("SpaceToBatch", [image, [[0, 0], [1, 1]]], dict(real, block_size=2)),
        ("BatchToSpace", [image.reshape(4, 1, 1, 3), [[0, 0], [0, 1]]], dict(real, block_size=2)),
        ("MatrixDiagV2", [vector, 0, -1, -1, 0.0], real),
        ("MatrixDiagPartV2", [matrix, 0, 0.0], real),
        ("MatrixSetDiagV2", [matrix, vector[:2], 0], real),
        ("NonMaxSuppression", [boxes, vector, 3], {}),
        ("NonMaxSuppressionV2", [boxes, vector, 3, 0.95], {}),
        ("MatrixTriangularSolve", [matrix[:, :2], matrix], dict(real, lower=False)),
        ("LRN", [image], {}),
        ("AdjustContrastv2", [image, 2.0], {}),
        ("AdjustHue", [image, 0.2], {}),
        ("AdjustSaturation", [image, 0.5], {}),
        ("RGBToHSV", [image], {}),
        ("HSVToRGB", [image], {}),
    ]
    found = {kind: _run_node(tf, kind, inputs, **attrs) for kind, inputs, attrs in nodes}
    found["FusedBatchNorm"] = _run_node(
        tf, "FusedBatchNorm", [image, vector, vector, vector[:0], vector[:0]], **real
    )[:3]
    return found

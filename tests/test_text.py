"""Where strings and tables do better than TensorFlow, whose answers are in `cases/text.py`."""

import pytest

import tfcore as tf
from tfcore.ops.tables import InitializeTableV2

WORDS = ["<unk>", "café", "two words"]


def ids_from(path, **options):
    table = tf.contrib.lookup.index_table_from_file(path, **options)
    with tf.Session() as session:
        session.run(table.init)
        return session.run(table.lookup([*WORDS, "absent"])).tolist()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize("trailing", [0, 1, 3])
def test_a_vocabulary_reads_the_same_however_it_was_saved(tmp_path, encoding, ending, trailing):
    path = tmp_path / "my wörds [1].txt"
    path.write_bytes((ending.join(WORDS) + ending * trailing).encode(encoding))
    assert ids_from(path) == [0, 1, 2, -1]


@pytest.mark.parametrize(
    ("contents", "options", "message"),
    [
        ("a\nb".encode("utf-16"), {}, "words.txt, which is in UTF-16"),
        (b"a\n\nb", {}, "line 2 of .*words.txt is empty"),
        (b"", {}, "no entries in .*words.txt"),
        (b"a\t1\nb", {"value_column_index": 1}, "needs 2 columns.*line 2 of .*words.txt"),
        (b"a\tone", {"value_column_index": 1}, "b'one' to int64, on line 1 of .*words.txt"),
    ],
)
def test_a_bad_vocabulary_is_refused_with_the_cause(tmp_path, contents, options, message):
    (path := tmp_path / "words.txt").write_bytes(contents)
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        ids_from(path, **options)


def test_each_session_has_its_own_tables():
    table = tf.contrib.lookup.index_table_from_tensor(WORDS)
    first, second = tf.Session(), tf.Session()
    first.run(tf.tables_initializer())
    assert (first.run(table.size()), second.run(table.size())) == (3, 0)


def test_the_initializer_of_older_graphs_fills_a_table():
    table = tf.contrib.lookup.index_table_from_tensor(WORDS)
    session = tf.Session()
    session.run(InitializeTableV2()(table.resource_handle, ["x"], tf.constant([7], tf.int64)))
    assert session.run(table.lookup(["x", "café"])).tolist() == [7, -1]


@pytest.mark.parametrize("rewrite", [r"\2", r"\n", "\\"])
def test_a_rewrite_that_cannot_be_followed_is_refused(rewrite):
    with pytest.raises(tf.errors.InvalidArgumentError, match="group from 0 to 1"):
        tf.Session().run(tf.regex_replace("ab", "(a)", rewrite))

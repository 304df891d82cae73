"""`tf.gfile` and `tf.io.gfile`."""

import os


def _outcome(function, *arguments, **keywords):
    try:
        return function(*arguments, **keywords)
    except Exception as error:
        return type(error).__name__


def _write(path, contents=b"x"):
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    with open(path, "wb") as file:
        file.write(contents)


def reading(tf):
    _write("a", "one\ntwo é\n\nlast".encode())
    results = []
    for mode in ("r", "rb"):
        with tf.gfile.GFile("a", mode) as file:
            results += [file.name, file.mode, file.size(), file.read(2), file.tell()]
            results += [file.readline(), file.tell(), next(file), file.readlines(), file.read()]
            file.seek(1)
            results.append(file.read(1))
            file.seek(2, 1)
            results.append(file.read(1))
            file.seek(-2, 2)
            results += [file.read(), file.seekable()]
    return [*results, list(tf.gfile.Open("a")), tf.gfile.FastGFile(b"a", "rb").read()]


def carriage_returns_in_lines(tf):
    _write("a", b"one\r\ntwo\r\n")
    return list(tf.gfile.GFile("a"))


def writing(tf):
    with tf.gfile.GFile("a", "w") as file:
        file.write("é")
        file.write(b"b")
        position = file.tell()
    with tf.gfile.GFile("a", "ab") as file:
        file.write("c")
        file.flush()
        seen = tf.gfile.GFile("a").read()
    return [position, seen, tf.gfile.Stat("a").length]


def files_open_at_first_use(tf):
    _write("kept")
    missing = tf.gfile.GFile("missing")
    tf.gfile.GFile("kept", "w").close()
    tf.gfile.GFile("new", "w").close()
    return [_outcome(missing.read), tf.gfile.GFile("kept").read(), tf.gfile.Exists("new")]


def misuse_of_files(tf):
    _write("d/a")
    return [
        _outcome(tf.gfile.GFile, "d/a", "x"),
        _outcome(tf.gfile.GFile("d/a").write, "y"),
        _outcome(tf.gfile.GFile("d/a", "w").read),
        _outcome(tf.gfile.GFile("d").read),
        _outcome(tf.gfile.GFile("no/a", "w").write, "y"),
        _outcome(tf.gfile.GFile("d/b", "w").write, 3),
        _outcome(tf.gfile.GFile("d/a").seek, 0, 3),
        _outcome(tf.gfile.GFile("nosuch://bucket/a").read),
        tf.gfile.GFile("file://" + os.path.abspath("d/a")).read(),
    ]


def directories(tf):
    tf.gfile.MakeDirs("a/b/c")
    tf.gfile.MakeDirs("a/b")
    tf.gfile.MkDir("a/d")
    _write("a/f")
    return [
        sorted(tf.gfile.ListDirectory("a")),
        [tf.gfile.IsDirectory(path) for path in ("a", "a/f", "none")],
        [tf.gfile.Exists(path) for path in ("a", b"a/f", "none", "")],
        sorted([top, sorted(inner), files] for top, inner, files in tf.gfile.Walk("a")),
        [top for top, _, _ in tf.io.gfile.walk("a/b", topdown=False)],
        list(tf.gfile.Walk("none")),
        tf.gfile.Stat("a").is_directory,
        [_outcome(tf.gfile.MkDir, path) for path in ("a", "x/y")],
        [_outcome(tf.gfile.MakeDirs, path) for path in ("", "a/f/g")],
        [_outcome(tf.gfile.ListDirectory, path) for path in ("none", "a/f")],
        [_outcome(tf.gfile.Remove, path) for path in ("none", "a", "a/f")],
        [_outcome(tf.gfile.DeleteRecursively, path) for path in ("none", "a")],
        _outcome(tf.gfile.Stat, "a"),
    ]


def deleting_a_file_recursively(tf):
    _write("f")
    return [_outcome(tf.gfile.DeleteRecursively, "f"), os.listdir(".")]


def copying_and_renaming(tf):
    _write("a", b"1")
    _write("b", b"2")
    return [
        _outcome(tf.gfile.Copy, "a", "b"),
        _outcome(tf.gfile.Rename, "a", "b"),
        _outcome(tf.gfile.Copy, "none", "c"),
        _outcome(tf.gfile.Rename, "none", "c"),
        _outcome(tf.io.gfile.copy, src="b", dst="c"),
        _outcome(tf.gfile.Copy, oldpath="a", newpath="b", overwrite=True),
        _outcome(tf.gfile.Rename, oldname="c", newname="a", overwrite=True),
        {name: tf.gfile.GFile(name).read() for name in os.listdir(".")},
    ]


def patterns(tf):
    for path in ("d/a1", "d/a2", "d/.hidden", "d/e/a3", "top", "d/b[1]"):
        _write(path)
    wanted = ["d/*", "d/a?", "d/a[^1]", "*/*/a*", "t*", "./t*", "top", "d/none*", r"d/b\[1\]"]
    return [sorted(tf.gfile.Glob(pattern)) for pattern in [*wanted, ["d/a1", "d/a2"]]]


def pattern_in_a_missing_directory(tf):
    return tf.gfile.Glob("none/*")

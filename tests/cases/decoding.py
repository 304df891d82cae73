import base64
import zlib

import numpy as np


def _attempt(tf, fetches, feeds=None):
    try:
        return tf.Session().run(fetches, feeds)
    except tf.errors.OpError as error:
        return type(error).__name__


def _feature(tf, values):
    if values is None:
        return tf.train.Feature()
    kind = {bytes: "bytes_list", float: "float_list", int: "int64_list"}[type((values or [0])[0])]
    return tf.train.Feature(**{kind: {"value": values}})


def _example(tf, **features):
    features = {key: _feature(tf, values) for key, values in features.items()}
    return tf.train.Example(features=tf.train.Features(feature=features)).SerializeToString()


def _parse(tf, records, features):
    """Alone, in a small batch, and in one that is large enough to be merged."""
    single = [_attempt(tf, tf.parse_single_example(x, features)) for x in records]
    small = _attempt(tf, tf.parse_example(records, features))
    large = _attempt(tf, tf.parse_example(records * 16, features))
    if isinstance(large, dict):
        large = {key: zlib.crc32(repr(_lists(x)).encode()) for key, x in large.items()}
    return single, small, large


def _lists(value):
    return [part.tolist() for part in value] if isinstance(value, tuple) else value.tolist()


def fixed_features_and_defaults(tf):
    records = [
        _example(tf, n=[-1, 2**40], x=[0.5], s=[b"a\0"], unused=[1]),
        _example(tf, n=[3, 300], s=[b""]),
        _example(tf, n=[0, 0], x=None),
    ]
    features = {
        "n": tf.FixedLenFeature([2, 1], tf.int64),
        "x": tf.FixedLenFeature([], tf.float32, 7),
        "s": tf.FixedLenFeature([1], tf.string, "none"),
    }
    return _parse(tf, records, features)


def features_of_varying_length(tf):
    records = [_example(tf, n=[1, 2, 3, 4], s=[b"a", b"b"]), b"", _example(tf, n=[], x=[1.5])]
    features = {
        "n": tf.FixedLenSequenceFeature([2], tf.int64, True, -1),
        "s": tf.VarLenFeature(tf.string),
        "x": tf.FixedLenSequenceFeature([], tf.float32, True),
        "nowhere": tf.VarLenFeature(tf.float32),
    }
    return _parse(tf, records, features)


def sparse_feature(tf):
    records = [_example(tf, at=[7, 2], v=[0.5, 1.5]), _example(tf, at=[1], v=[2.5])]
    return _parse(tf, records, {"f": tf.SparseFeature("at", "v", tf.float32, 10)})


def bad_examples(tf):
    good, features = _example(tf, n=[1]), {"n": tf.FixedLenFeature([], tf.int64)}
    bad = b"", good[:-1], b"text", _example(tf, n=[1, 2]), _example(tf, n=[1.0]), _example(tf, n=[])
    return [_parse(tf, [record], features) for record in bad]


def an_empty_list_is_not_a_missing_one(tf):
    return _parse(tf, [_example(tf, n=[])], {"n": tf.FixedLenFeature([], tf.int64, 5)})


def joined_examples_keep_the_last(tf):
    records = [_example(tf, n=[1]) + _example(tf, n=[2])]
    return _parse(tf, records, {"n": tf.FixedLenFeature([], tf.int64)})


def parsed_shapes(tf):
    features = {
        "a": tf.FixedLenFeature([2], tf.int64),
        "b": tf.FixedLenSequenceFeature([3], tf.float32, True),
    }
    batch = tf.parse_example(tf.placeholder(tf.string, [5]), features)
    single = tf.parse_single_example(tf.placeholder(tf.string), features)
    empty = _attempt(tf, tf.parse_example(tf.constant([], tf.string), features))
    return [[str(x[key].shape) for key in "ab"] for x in (batch, single, empty)]


def sequence_example(tf):
    message = tf.train.SequenceExample()
    message.context.feature["id"].int64_list.value.append(4)
    for step in ([1, 2], [3, 4], [5, 6]):
        message.feature_lists.feature_list["pairs"].feature.add().int64_list.value.extend(step)
    for step in ([b"a"], [], [b"b", b"c"]):
        message.feature_lists.feature_list["words"].feature.add().bytes_list.value.extend(step)
    context = {"id": tf.FixedLenFeature([], tf.int64), "tags": tf.VarLenFeature(tf.string)}
    lists = {
        "pairs": tf.FixedLenSequenceFeature([2], tf.int64),
        "words": tf.VarLenFeature(tf.string),
        "optional": tf.FixedLenSequenceFeature([], tf.float32, allow_missing=True),
    }
    wrong = [{key: tf.FixedLenSequenceFeature([], tf.int64)} for key in ("pairs", "absent")]
    data = message.SerializeToString()
    return [
        _attempt(tf, tf.parse_single_sequence_example(data, context, x)) for x in [lists] + wrong
    ]


def raw_bytes(tf):
    data = [b"\1\0\0\x80", b"\0\0\x80\x3f"]
    kinds = tf.uint8, tf.int8, tf.int16, tf.uint16, tf.int32, tf.float16, tf.float32, tf.int64
    results = [_attempt(tf, tf.decode_raw(data, kind)) for kind in kinds]
    others = tf.decode_raw(data, tf.int16, False), tf.decode_raw("", tf.int32)
    return results, _attempt(tf, others), _attempt(tf, tf.decode_raw(["a", "bc"], tf.uint8))


def _csv(tf, lines, defaults, **options):
    line = tf.placeholder(tf.string)
    fields = tf.decode_csv(line, defaults, **options)
    return [_attempt(tf, fields, {line: text}) for text in lines]


def csv_quotes(tf):
    lines = ["a,b", ",", "a,", '"a,""b""",c', '"",""', 'a"b,c', '"a"b,c', '"a,b', 'a,"b', "a", ""]
    lines += ["a,b,c", " a , b ", '"a\nb",c', "a\nb,c", [["a,b"], ["c,d"]], 'a,"b"', '"a",']
    return _csv(tf, lines, [["x"], ["y"]]), _csv(
        tf, ['"a;b"'], [[""]] * 2, field_delim=";", use_quote_delim=False
    )


def csv_numbers(tf):
    texts = ["1", " 2 ", "-4", "1.5", "1e3", ".5", "1_0", "nan", "-inf", "x", "1e99"]
    lines = [text + "," for text in texts + ["3000000000", " ", ""]]
    return [_csv(tf, lines, [default, [0]]) for default in ([9], [9.0], tf.constant([], tf.int64))]


def csv_options(tf):
    chosen = _csv(tf, ["1,NA,3,x", "1,2,NA", "1,2"], [[0], 7.5], select_cols=[0, 2], na_value="NA")
    return chosen, _csv(tf, ["", "5"], [[1]])


def tensors_and_compression(tf):
    values = (
        np.arange(4, dtype=np.int32).reshape(2, 2),
        np.array([b"a", b""], object),
        np.float32(2),
    )
    data = [tf.serialize_tensor(value) for value in values]
    back = list(map(tf.parse_tensor, data, (tf.int32, tf.string, tf.float32)))
    inflated = tf.decode_compressed([zlib.compress(b"abc")], "ZLIB")
    return _attempt(tf, [data, back, inflated]), _attempt(tf, tf.parse_tensor(data[0], tf.int64))


def files(tf):
    steps = tf.write_file("d é/a.bin", b"\0\r\n"), tf.read_file("d é/a.bin"), tf.read_file("no")
    return [_attempt(tf, step) for step in steps + (tf.matching_files("d é/*"),)]


def record_bytes(tf):
    with tf.python_io.TFRecordWriter("a") as writer:
        writer.write(b"abc")
        writer.write(b"")
    with open("a", "rb") as file:
        return file.read(), list(tf.python_io.tf_record_iterator("a"))


def _pixels(channels, dtype=np.uint8):
    return (
        np.random.RandomState(channels)
        .randint(np.iinfo(dtype).max, size=(2, 3, channels))
        .astype(dtype)
    )


def png_between_channel_counts(tf):
    files = [tf.image.encode_png(_pixels(count)) for count in (1, 2, 3, 4)]
    return _attempt(tf, [[tf.image.decode_png(x, count) for count in (0, 1, 3, 4)] for x in files])


def _png(rows, depth, colour_type, *chunks):
    header = (
        (3).to_bytes(4, "big") + len(rows).to_bytes(4, "big") + bytes([depth, colour_type, 0, 0, 0])
    )
    data = zlib.compress(b"".join(b"\0" + row for row in rows))
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        (len(x) - 4).to_bytes(4, "big") + x + zlib.crc32(x).to_bytes(4, "big")
        for x in (b"IHDR" + header, *chunks, b"IDAT" + data, b"IEND")
    )


def png_of_16_bits(tf):
    files = [
        _png([row.astype(">u2").tobytes() for row in _pixels(count, np.uint16)], 16, colour_type)
        for count, colour_type in ((1, 0), (2, 4), (3, 2), (4, 6))
    ]
    files += [tf.image.encode_png(_pixels(3))]
    return _attempt(
        tf, [[tf.image.decode_png(x, 0, t) for t in (tf.uint8, tf.uint16)] for x in files]
    )


def png_with_palettes_and_few_bits(tf):
    palette, row = b"PLTE" + bytes(range(10, 100, 10)), [b"\0\1\2"]
    files = [
        _png(row, 8, 3, palette),
        _png(row, 8, 3, palette, b"tRNS\0\x80"),
        _png([b"\xa0"], 1, 0),
        _png([b"\x6c"], 2, 0),
        _png(row, 8, 0, b"tRNS\0\1"),
    ]
    return [[_attempt(tf, tf.image.decode_png(x, count)) for count in (0, 1, 3)] for x in files]


def _gradient():
    return np.uint8(np.mgrid[:9, :10].sum(0)[..., None] * [3, 7, 11] + 20)


def jpeg_accurately(tf):
    data = base64.b64decode(_JPEG)
    exact = {"dct_method": "INTEGER_ACCURATE"}
    images = [
        tf.image.decode_jpeg(data, count, ratio, **exact)
        for count, ratio in ((0, 1), (1, 1), (3, 2), (3, 8))
    ]
    return _attempt(tf, [[x[-2:] for x in images], tf.image.extract_jpeg_shape(data)])


def jpeg_round_trip(tf):
    images = _gradient(), _gradient()[..., :1]
    decoded = _attempt(tf, [tf.image.decode_jpeg(tf.image.encode_jpeg(x)) for x in images])
    window = tf.image.decode_and_crop_jpeg(tf.image.encode_jpeg(images[0]), [1, 2, 3, 4])
    close = [[x.shape, abs(x - y.astype(int)).max() < 16] for x, y in zip(decoded, images)]
    return close, _attempt(tf, window).shape


def any_format(tf):
    gif, bmp, png = base64.b64decode(_GIF), base64.b64decode(_BMP), tf.image.encode_png(_pixels(3))
    images = [tf.image.decode_image(x) for x in (gif, bmp, png)]
    images += [tf.image.decode_gif(gif), tf.image.decode_bmp(bmp), tf.image.decode_jpeg(png)]
    images += [tf.image.decode_image(png, 3, tf.float32), tf.image.decode_png(gif)]
    images += [tf.image.decode_image(gif, expand_animations=False)]
    return [[str(x.shape), _attempt(tf, x)] for x in images]


def bad_images(tf):
    files = b"", b"not an image", base64.b64decode(_JPEG)[:-30], _png([b"\0\1\2"], 8, 0)[:45]
    return [_attempt(tf, tf.image.decode_jpeg(x)) for x in files]


_JPEG = """
/9j/4AAQSkZJRgABAQAAAQABAAD/2wBDAAMCAgMCAgMDAwMEAwMEBQgFBQQEBQoHBwYIDAoMDAsKCwsNDhIQDQ4RDgsLEBYQ
ERMUFRUVDA8XGBYUGBIUFRT/2wBDAQMEBAUEBQkFBQkUDQsNFBQUFBQUFBQUFBQUFBQUFBQUFBQUFBQUFBQUFBQUFBQUFBQU
FBQUFBQUFBQUFBQUFBT/wAARCAAJAAoDASIAAhEBAxEB/8QAFgABAQEAAAAAAAAAAAAAAAAABwQI/8QAHhAAAQMEAwAAAAAA
AAAAAAAAAAEGIwIDM0FDcaH/xAAUAQEAAAAAAAAAAAAAAAAAAAAH/8QAGBEAAwEBAAAAAAAAAAAAAAAAAAMEEwX/2gAMAwEA
AhEDEQA/AMqMZjY4/BatsaOmPSaIGNxizbx09IKvPiVkGt1jND//2Q==
"""
_GIF = """
R0lGODdhAgACAIEAABoiKhcbHxQUFAAAACwAAAAAAgACAAAIBwAFBAgAICAAIfkEAQAAAwAsAAAAAAIAAgCBJj5WIzdLIDBA
AAAACAcABQQIACAgADs=
"""
_BMP = """
Qk1OAAAAAAAAADYAAAAoAAAAAwAAAAIAAAABABgAAAAAABgAAADEDgAAxA4AAAAAAAAAAAAAHxsXKiIaNSkdAAAAFBQUHxsX
KiIaAAAA
"""

"""The MNIST loader, on files and a server made here, and the example that trains on digits."""

import gzip
import re
import struct
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest
from tfcore.examples.tutorials.mnist import input_data

from programs import output_of, tfcore

EXAMPLE = Path(__file__).parent.parent / "examples" / "mnist.py"
LABELS = np.arange(10, dtype=np.uint8)
IMAGES = np.random.default_rng(0).integers(0, 256, (10, 28, 28), np.uint8)
FIRST_FILE = "train-images-idx3-ubyte.gz"


def idx(array):
    return struct.pack(f">4B{array.ndim}I", 0, 0, 8, array.ndim, *array.shape) + array.tobytes()


FILES = {
    f"{part}-{kind}-ubyte.gz": gzip.compress(idx(array[:count]))
    for part, count in [("train", 10), ("t10k", 4)]
    for kind, array in [("images-idx3", IMAGES), ("labels-idx1", LABELS)]
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        _, behaviour, name = self.path.split("/")
        if behaviour == "missing":
            self.send_error(404)
        elif behaviour != "silent":
            self.send_response(200)
            self.send_header("Content-Length", len(FILES[name]))
            self.end_headers()
            self.wfile.write(FILES[name][: 100 if behaviour == "cut" else None])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def read(server, tmp_path):
    def read(behaviour="whole", **options):
        url = f"http://127.0.0.1:{server.server_port}/{behaviour}/"
        options = {"validation_size": 3, "source_url": url, **options}
        return input_data.read_data_sets(tmp_path / "data", **options)

    return read


def test_only_missing_files_are_downloaded(read, server, tmp_path):
    train, validation, test = read()
    assert sorted(path.name for path in (tmp_path / "data").iterdir()) == sorted(FILES)
    assert (train.num_examples, validation.num_examples, test.num_examples) == (7, 3, 4)
    np.testing.assert_array_equal(train.labels, LABELS[3:], strict=True)
    scaled = (IMAGES[3:].reshape(7, 784) / 255).astype(np.float32)
    np.testing.assert_allclose(train.images, scaled, rtol=2e-7, strict=True)
    (tmp_path / "data" / FIRST_FILE).unlink()
    read()
    assert server.requests[4:] == [f"/whole/{FIRST_FILE}"]


@pytest.mark.parametrize("behaviour", ["missing", "cut", "silent"])
def test_a_failed_download_says_what_to_do_and_leaves_nothing(read, tmp_path, behaviour):
    with pytest.raises(OSError, match=f"{FIRST_FILE} is missing.*127.0.0.1.*Put a copy"):
        read(behaviour)
    assert list((tmp_path / "data").iterdir()) == []


def test_options(read):
    test = read(one_hot=True, reshape=False, dtype=np.uint8).test
    np.testing.assert_array_equal(test.images, IMAGES[:4, :, :, None], strict=True)
    np.testing.assert_array_equal(test.labels, np.eye(10)[:4], strict=True)
    assert read(validation_size=0).validation.images.shape == (0, 784)
    with pytest.raises(ValueError, match="between 0 and 10"):
        read(validation_size=11)


@pytest.mark.parametrize(
    "rename", [lambda n: n, lambda n: n[:-3], lambda n: n[:-3].replace("-idx", ".idx")]
)
def test_unpacked_files_are_read(read, server, tmp_path, rename):
    (tmp_path / "data").mkdir()
    for name, contents in FILES.items():
        (tmp_path / "data" / rename(name)).write_bytes(gzip.decompress(contents))
    np.testing.assert_array_equal(
        read(dtype=np.uint8, reshape=False).test.images[..., 0], IMAGES[:4]
    )
    assert server.requests == []


@pytest.mark.parametrize(
    ("contents", "problem"),
    [
        (b"", "not an IDX file"),
        (b"<html>Access denied</html>", "starts with b'<html>"),
        (FILES[FIRST_FILE][:200], "cut short"),
        (idx(LABELS), "not an IDX file of rank 3"),
        (idx(IMAGES)[:4] + b"\xff" * 12, "but it holds 0 values"),
    ],
    ids=["empty", "web page", "cut", "labels", "huge header"],
)
def test_a_bad_file_is_named(read, tmp_path, contents, problem):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / FIRST_FILE).write_bytes(contents)
    with pytest.raises(ValueError, match=f"{FIRST_FILE}: .*{problem}"):
        read()


@pytest.mark.parametrize("model", ["mlp", "convnet"])
def test_the_example_learns(model, tmp_path):
    options = ["--model", model, "--epochs", {"mlp": 4, "convnet": 1}[model], "--logdir", tmp_path]
    printed = output_of(tfcore("run", EXAMPLE, *options))
    assert float(re.search(r"test accuracy: ([\d.]+)%", printed)[1]) > 85
    assert len(list(tmp_path.glob("events.out.tfevents.*"))) == 1

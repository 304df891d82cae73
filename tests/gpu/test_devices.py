"""What a GPU backend promises. `TFCORE_TEST_GPUS` names real ones; the default is simulated."""

import gc
import os
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

import tfcore as tf
from gpu.simulation import simulated_cards
from tfcore_cuda import manager

GPUS = os.environ.get("TFCORE_TEST_GPUS", "simulated").split()
REAL_GPUS = [name for name in GPUS if name != "simulated"]
RANDOM = np.random.default_rng(0)


def bytes_in_use_on_real_card():
    from cuda.bindings import driver

    with manager.open_card(0):
        _, free, total = driver.cuMemGetInfo()
    return total - free


@pytest.fixture(params=GPUS)
def gpu(request, monkeypatch):
    """Makes a GPU backend the default. `chunk` is a number of bytes that is large for its card."""
    monkeypatch.delenv("TFCORE_MODE", raising=False)
    if request.param != "simulated":
        monkeypatch.setenv("TFCORE_BACKEND", request.param)
        card = manager.open_card(0)
        yield SimpleNamespace(name=request.param, card=card, bytes_in_use=bytes_in_use_on_real_card)
        return
    monkeypatch.setenv("TFCORE_BACKEND", "cupy")
    with simulated_cards(1) as (card,):
        monkeypatch.setattr(card, "memory", 2**28)
        yield SimpleNamespace(name="cupy", card=card, bytes_in_use=lambda: card.bytes_in_use)


def normal(*shape):
    return RANDOM.standard_normal(shape, np.float32)


def limited_to(fraction):
    return tf.ConfigProto(gpu_options=tf.GPUOptions(per_process_gpu_memory_fraction=fraction))


def on_gpu_and_reference(program, mode="compiled"):
    results = []
    for options in ({"mode": mode}, {"backend": "numpy"}):
        with tf.Session(**options) as session:
            session.run(tf.global_variables_initializer())
            results.append(program(session))
    return results


def test_a_gpu_backend_is_the_default(gpu, monkeypatch):
    monkeypatch.delenv("TFCORE_BACKEND")
    assert tf.test.is_gpu_available()


def test_the_card_is_listed(gpu):
    from tfcore.python.client import device_lib

    cpu, first, *_ = device_lib.list_local_devices()
    assert (cpu.name, first.name, first.device_type) == ("/device:CPU:0", "/device:GPU:0", "GPU")
    assert first.memory_limit == gpu.card.memory
    assert gpu.card.name in first.physical_device_desc
    assert tf.test.gpu_device_name() == "/device:GPU:0"
    assert tf.test.is_gpu_available(cuda_only=True, min_cuda_compute_capability=(3, 5))
    assert not tf.test.is_gpu_available(min_cuda_compute_capability=(99, 0))
    assert len(device_lib.list_local_devices(tf.ConfigProto(device_count={"GPU": 0}))) == 1


@pytest.mark.parametrize("mode", ["direct", "compiled"])
def test_training_follows_the_reference(gpu, mode):
    images, labels = tf.placeholder(tf.float32, [4, 6, 6, 2]), tf.placeholder(tf.int32, [4])
    x = tf.nn.conv2d(images, tf.Variable(normal(3, 3, 2, 4)), 1, "SAME")
    x = tf.reshape(tf.nn.max_pool(tf.nn.relu(x), 2, 2, "VALID"), [4, 36])
    with tf.device("/cpu:0"):
        embedded = tf.gather(tf.Variable(normal(5, 36)), labels)
    logits = tf.matmul(tf.nn.dropout(x + embedded, rate=0.25, seed=1), tf.Variable(normal(36, 5)))
    logits += tf.gather(tf.Variable(normal(5, 5)), labels) + tf.cumsum(logits, 1) * 0.1
    loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
    train = tf.train.MomentumOptimizer(0.001, 0.9).minimize(loss)
    batches = [{images: normal(4, 6, 6, 2), labels: RANDOM.integers(5, size=4)} for _ in range(6)]
    got, expected = on_gpu_and_reference(
        lambda session: [session.run([loss, train], batch)[0] for batch in batches], mode
    )
    np.testing.assert_allclose(got, expected, rtol=1e-5)


def test_a_replay_sees_variables_that_were_replaced_and_an_arena_that_moved(gpu):
    count, step = tf.Variable(np.zeros([2, 3], np.float32)), tf.placeholder(tf.float32, [])
    new, big = tf.placeholder(tf.float32, [3, 2]), tf.placeholder(tf.float32, [None])
    add, doubled = tf.assign_add(count, tf.fill([2, 3], step)), big * 2
    # Each of these is new to the Session, so it runs directly and makes a new array.
    resets = [tf.assign(count, -tf.transpose(new)) for _ in range(3)]
    with tf.Session() as session:
        session.run(count.initializer)
        expected = np.zeros([2, 3], np.float32)
        for turn, reset in enumerate(resets):
            for size in range(25):
                expected = expected + size
                np.testing.assert_array_equal(session.run(add, {step: size}), expected)
                session.run(doubled, {big: np.ones(1000 * (turn + 1))})
            expected = RANDOM.integers(9, size=(2, 3)).astype(np.float32)
            session.run(reset, {new: -expected.T})


@pytest.mark.parametrize("mode", ["direct", "compiled"])
def test_a_bad_index_raises_and_changes_nothing(gpu, mode):
    table, rows = tf.Variable(np.zeros([4, 2], np.float32)), tf.placeholder(tf.int64, [2])
    update = tf.scatter_add(table, rows, tf.gather(table, rows) + 1)
    with tf.Session(mode=mode) as session:
        session.run(table.initializer)
        for bad in (4, -1, 2**40, -(2**62)):
            session.run(update, {rows: [0, 3]})
            with pytest.raises(tf.errors.InvalidArgumentError, match=str(bad)):
                session.run(update, {rows: [1, bad]})
        assert session.run(table)[:, 0].tolist() == [15, 0, 0, 15]


@pytest.mark.parametrize("mode", ["direct", "compiled"])
def test_a_seed_gives_the_same_numbers_as_on_the_cpu(gpu, mode):
    noise = tf.random_uniform([1001], seed=3)
    got, expected = on_gpu_and_reference(lambda s: [s.run(noise) for _ in range(4)], mode)
    np.testing.assert_array_equal(got, expected)


@pytest.mark.parametrize("mode", ["direct", "compiled"])
def test_products_keep_every_bit_of_float32(gpu, mode):
    x = tf.placeholder(tf.float32, [2, 8, 8, 64])
    identity = np.eye(64, dtype=np.float32)
    products = [
        tf.reshape(tf.matmul(tf.reshape(x, [-1, 64]), identity), x.shape),
        tf.nn.conv2d(x, np.pad(identity[None, None], [(0, 1), (0, 1), (0, 0), (0, 0)]), 1, "SAME"),
    ]
    fed = normal(2, 8, 8, 64)
    with tf.Session(mode=mode) as session:
        for product in session.run(products, {x: fed}):
            np.testing.assert_allclose(product, fed, atol=2e-6, rtol=0)


@pytest.mark.parametrize(("size", "padding", "batch"), [(3, "SAME", 32), (5, "VALID", 16)])
def test_a_large_convolution_and_its_gradients_are_accurate(gpu, size, padding, batch):
    arrays = normal(batch, 13, 15, 32), normal(size, size, 32, 40)

    def results(dtype, **options):
        inputs = [tf.placeholder(dtype, x.shape) for x in arrays]
        y = tf.nn.conv2d(*inputs, 1, padding)
        with tf.Session(**options) as session:
            return session.run([y, *tf.gradients(y * y, inputs)], dict(zip(inputs, arrays)))

    for got, exact in zip(
        results(tf.float32, mode="compiled"), results(tf.float64, backend="numpy")
    ):
        np.testing.assert_allclose(got, exact, atol=5e-6 * np.abs(exact).max(), rtol=0)


def test_the_deterministic_switch_adds_in_the_order_of_the_cpu(gpu, monkeypatch):
    monkeypatch.setenv("TFCORE_DETERMINISTIC", "1")
    terms, segments = tf.placeholder(tf.float32), tf.placeholder(tf.int32)
    totals = tf.unsorted_segment_sum(terms, segments, 3)
    feeds = {terms: normal(700, 35), segments: RANDOM.integers(-1, 3, 700)}
    np.testing.assert_array_equal(*on_gpu_and_reference(lambda s: s.run(totals, feeds)))


@pytest.mark.parametrize("mode", ["direct", "compiled"])
def test_the_deterministic_switch_repeats_every_bit(gpu, mode, monkeypatch):
    monkeypatch.setenv("TFCORE_DETERMINISTIC", "1")
    side = 4 if "simulated" in GPUS else 96
    x, filters = tf.placeholder(tf.float32, [16, side, side, 16]), tf.constant(normal(3, 3, 16, 24))
    y = tf.nn.conv2d(x, filters, 2, "SAME")
    results = [tf.cumsum(tf.reshape(x, [-1])), *tf.gradients(y * y, [x, filters])]
    feeds, runs = {x: normal(*x.shape.as_list())}, []
    for _ in range(2):
        with tf.Session(mode=mode) as session:
            runs += [[got.tobytes() for got in session.run(results, feeds)] for _ in range(3)]
    assert runs == runs[:1] * 6


@pytest.mark.parametrize("library", REAL_GPUS)
def test_tf32_is_used_on_request(library, monkeypatch):
    if manager.open_card(0).capability < (8, 0):
        pytest.skip("This card has no TF32.")
    monkeypatch.setenv("TFCORE_ALLOW_TF32", "1")
    x, fed = tf.placeholder(tf.float32), normal(8, 32, 32, 64)
    identity = np.pad(np.eye(64, dtype=np.float32)[None, None], [(1, 1), (1, 1), (0, 0), (0, 0)])
    products = [
        tf.matmul(tf.reshape(x, [-1, 64]), tf.eye(64)),
        tf.nn.conv2d(x, identity, 1, "SAME"),
    ]
    with tf.Session(backend=library, mode="compiled") as session:
        for product in session.run(products, {x: fed}):
            assert 1e-5 < np.abs(product.reshape(fed.shape) / fed - 1).max() < 1e-3


def test_a_loop_reads_rows_at_any_alignment(gpu):
    x = tf.placeholder(tf.int8, [6, 37])
    totals = tf.scan(tf.add, x)
    fed = RANDOM.integers(9, size=(6, 37))
    with tf.Session(mode="compiled") as session:
        np.testing.assert_array_equal(session.run(totals, {x: fed}), fed.cumsum(0))


@pytest.mark.parametrize("mode", ["direct", "compiled"])
def test_the_memory_limit_holds_and_the_session_goes_on(gpu, mode):
    size = tf.placeholder(tf.int64, [1])
    total = tf.reduce_max(tf.cumsum(tf.ones(size)))
    with tf.Session(config=limited_to(1 / 64), mode=mode) as session:
        with pytest.raises(tf.errors.ResourceExhaustedError, match="GPU:0"):
            session.run(total, {size: [gpu.card.memory // 128]})
        assert session.run(total, {size: [1000]}) == 1000


def test_closing_gives_the_memory_back_and_lifts_the_limit(gpu):
    elements = gpu.card.memory // 512
    variable = tf.Variable(tf.ones([elements]))
    double = tf.assign_add(variable, variable).op
    tf.Session().close()
    gc.collect()
    before = gpu.bytes_in_use()
    tf.Session(config=limited_to(1e-6)).close()
    session = tf.Session(mode="compiled")
    for op in (variable.initializer, double, double, double):
        session.run(op)
    assert gpu.bytes_in_use() - before >= 4 * elements
    session.close()
    assert gpu.bytes_in_use() - before < elements


def device_array(gpu, library, array):
    if library == "torch":
        return pytest.importorskip("torch").from_numpy(array).cuda()
    if "simulated" not in GPUS:
        return pytest.importorskip("cupy").asarray(array)
    from tfcore_cupy.device import CupyDevice

    return CupyDevice(gpu.card, 0, manager.Settings()).from_host(array)


@pytest.mark.parametrize("library", REAL_GPUS or ["cupy"])
def test_a_dlpack_feed_stays_on_the_card(gpu, library, monkeypatch):
    contents = normal(3, 4).astype(np.float64)
    fed = device_array(gpu, library, contents)[:, 1:3]
    x = tf.placeholder(tf.float32, [3, 2])
    expected = contents[:, 1:3].astype(np.float32)
    with tf.Session(mode="compiled") as session:
        np.testing.assert_array_equal(session.run(x, {x: fed}), expected, strict=True)
        with pytest.raises(ValueError, match=r"shape \(3, 4\)"):
            session.run(x + x, {x: device_array(gpu, library, contents)})
        monkeypatch.setattr(gpu.card, "upload", None)
        np.testing.assert_array_equal(session.run(x + x, {x: fed}), 2 * expected, strict=True)


def test_sessions_in_several_threads_do_not_disturb_each_other(gpu):
    count = tf.Variable(np.zeros([8, 8], np.float32))
    add = tf.assign(count, tf.matmul(count, np.eye(8, dtype=np.float32)) + 1)
    graph = tf.get_default_graph()

    def count_to(limit):
        with tf.Session(graph=graph, mode="compiled") as session:
            session.run(count.initializer)
            return [session.run(add) for _ in range(limit)][-1].max()

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(count_to, range(5, 21))) == list(range(5, 21))


@pytest.mark.parametrize("library", REAL_GPUS)
def test_a_callers_own_stream_is_kept(gpu, library):
    module = pytest.importorskip(library)
    stream = module.cuda.Stream() if library == "torch" else module.cuda.Stream(non_blocking=True)
    current = module.cuda.current_stream if library == "torch" else module.cuda.get_current_stream
    x = tf.placeholder(tf.float32)
    total = tf.reduce_sum(tf.cumsum(x) * 0 + x)
    with stream, tf.Session(mode="compiled") as session:
        for factor in range(4):
            fed = device_array(gpu, library, np.ones(2**22, np.float32)) * factor
            assert session.run(total, {x: fed}) == factor * 2**22
        assert current() == stream


def test_any_thread_can_take_over_a_step_with_a_tuned_convolution(gpu):
    shape = (2, 4, 4, 8) if "simulated" in GPUS else (32, 64, 64, 64)
    x = tf.placeholder(tf.float32, shape)
    peak = tf.reduce_max(tf.nn.conv2d(x, tf.ones([2, 2, shape[-1], 64]), 2, "VALID"))
    with tf.Session(mode="compiled") as session:
        for runs in (1, 1, 3, 1):
            with ThreadPoolExecutor(1) as thread:
                for got in thread.map(session.run, [peak] * runs, [{x: np.ones(shape)}] * runs):
                    assert got == pytest.approx(4 * shape[-1], rel=1e-6)


@pytest.mark.parametrize("library", [name for name in GPUS if name == "torch"])
def test_a_callers_inference_mode_may_come_and_go(library):
    import torch

    total = tf.Variable(np.ones(100, np.float32))
    step = tf.assign(total, tf.cumsum(tf.minimum(total, 1) + 0))
    with tf.Session(backend=library, mode="compiled") as session:
        with torch.inference_mode():
            session.run(total.initializer)
            session.run(step)
        assert [session.run(step)[-1] for _ in range(3)] == [100] * 3


def test_a_copy_between_devices_stays_off_the_host(gpu):
    from tfcore.plugin import DeviceOptions
    from tfcore.runtime.backends import open_backend

    managers = [open_backend(None, DeviceOptions()).manager for _ in range(2)]
    source, target = (found.devices[1] for found in managers)
    contents = normal(3, 4)
    moved = managers[0].transfer(source.from_host(contents), source, target)
    np.testing.assert_array_equal(target.to_host(moved), contents)

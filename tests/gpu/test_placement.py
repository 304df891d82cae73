"""Placement, transfers and replay, on two simulated cards with separate memories."""

import numpy as np
import pytest

import tfcore as tf
from gpu.simulation import simulated_cards


@pytest.fixture
def cards(monkeypatch):
    monkeypatch.setenv("TFCORE_BACKEND", "cupy")
    monkeypatch.delenv("TFCORE_MODE", raising=False)
    with simulated_cards(2) as cards:
        yield cards


def counted(cards, action):
    """What each card was asked to do by `action`."""
    for card in cards:
        card.counts.clear()
    action()
    return [card.counts for card in cards]


def gpu_ordinals(**options):
    listed = options.pop("visible_device_list", "")
    config = tf.ConfigProto(gpu_options=tf.GPUOptions(visible_device_list=listed), **options)
    with tf.Session(config=config) as session:
        gpus = [device for device in session.list_devices() if device.device_type == "GPU"]
    assert [gpu.name[-5:] for gpu in gpus] == ["GPU:0", "GPU:1"][: len(gpus)]
    return [int(gpu.physical_device_desc.removeprefix("device: ")[0]) for gpu in gpus]


def test_options_choose_the_cards(cards):
    assert gpu_ordinals() == [0, 1]
    assert gpu_ordinals(visible_device_list="1") == [1]
    assert gpu_ordinals(visible_device_list="1,0", device_count={"GPU": 1}) == [1]
    assert gpu_ordinals(device_count={"GPU": 0}) == []


@pytest.mark.parametrize("listed", ["2", "0,0", "-1"])
def test_a_list_of_cards_that_cannot_be_is_refused(cards, listed):
    with pytest.raises(ValueError, match="visible_device_list"):
        gpu_ordinals(visible_device_list=listed)


@pytest.mark.parametrize("home", ["/cpu:0", "/gpu:0"])
@pytest.mark.parametrize("mode", ["direct", "compiled"])
def test_towers_train_as_one_device_does(cards, mode, home):
    random = np.random.default_rng(0)
    with tf.device(home):
        weights = tf.Variable(random.standard_normal((5, 3), np.float32))
    batches, gradients = {}, []
    for tower in range(2):
        with tf.device(f"/gpu:{tower}"):
            x = tf.placeholder(tf.float32, [4, 5])
            gradients += tf.gradients(tf.reduce_sum(tf.tanh(tf.matmul(x, weights))), weights)
        batches[x] = random.standard_normal((4, 5), np.float32)
    train = tf.assign_sub(weights, 0.1 * tf.add_n(gradients)).op

    def trained(session):
        session.run(weights.initializer)
        for _ in range(4):
            session.run(train, batches)
        return session.run(weights)

    with tf.Session(backend="numpy", config=tf.ConfigProto(allow_soft_placement=True)) as session:
        expected = trained(session)
    with tf.Session(mode=mode) as session:
        np.testing.assert_allclose(trained(session), expected, rtol=1e-5)
        first, second = counted(cards, lambda: session.run(train, batches))
    # The second tower takes its batch and the weights, once each, and gives one gradient.
    assert second["upload"] + second["copy_from"] == 2
    assert (first["copy_from"], second["download"]) == (1, 0)
    assert first["download"] == (home == "/cpu:0")


def test_a_step_is_one_replay_and_waits_only_to_fetch(cards):
    x, weights = tf.placeholder(tf.float32, [None, 6]), tf.Variable(np.ones((3, 2), np.float32))
    rows = tf.reshape(x, [tf.shape(x)[0] * 2, -1])
    loss = tf.reduce_mean(tf.square(tf.matmul(rows, weights)))
    train, feeds = tf.train.AdamOptimizer().minimize(loss), {x: np.ones((4, 6))}
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for fetches, downloads in [(train, {}), ([train, loss], {"download": 1})]:
            for _ in range(20):
                session.run(fetches, feeds)
            first, second = counted(cards, lambda: session.run(fetches, feeds))  # noqa: B023
            # The launches copy the feeds in and the results out.
            assert first == {"upload": 1, "launch": 1 + len(downloads), "replay": 1, **downloads}
            assert not second


def test_the_log_shows_each_device_and_each_use_of_the_host(cards, capsys):
    x = tf.placeholder(tf.float32, [2, 2])
    with tf.device("/gpu:1"):
        inverse = tf.matrix_inverse(tf.negative(x, name="second"), name="inverse")
    labelled = tf.add(tf.placeholder_with_default("a", []), "b", name="text")
    with tf.Session(config=tf.ConfigProto(log_device_placement=True), mode="compiled") as session:
        for scale in (1, 2, 4):
            result, _ = session.run([tf.abs(inverse), labelled], {x: np.eye(2) * scale})
            np.testing.assert_array_equal(result, np.eye(2) / scale)
    lines = {line.partition(":")[0]: line for line in capsys.readouterr().out.splitlines()}
    assert lines["Abs"].endswith("/device:GPU:0")
    assert lines["second"].endswith("/device:GPU:1")
    assert lines["text"].endswith("(on the host)")
    assert lines["inverse"].endswith("falls back to the host")

"""What the recorded cases leave out: threads, odd paths, and where TensorFlow would hang."""

import threading
import time

import pytest

import tfcore as tf


@pytest.fixture(autouse=True)
def closed_writers():
    yield
    tf.summary.FileWriterCache.clear()


def counter():
    step = tf.train.get_or_create_global_step()
    tf.summary.scalar("count", step)
    return step.assign_add(1)


def tags_in(directory):
    events = (x for path in directory.glob("events*") for x in tf.train.summary_iterator(path))
    return {value.tag for event in events for value in event.summary.value}


def test_a_moved_run_with_an_odd_path_resumes(tmp_path):
    train, directory = counter(), tmp_path / "run [1] é"
    with tf.train.MonitoredTrainingSession(checkpoint_dir=directory) as session:
        assert session.run(train) == 1
    moved = directory.rename(tmp_path / "moved [2]")
    with tf.train.MonitoredTrainingSession(checkpoint_dir=moved) as session:
        assert session.run(train) == 2
    assert tags_in(moved) == {"count"}


def test_a_damaged_checkpoint_is_not_taken_for_a_fresh_start(tmp_path):
    train = counter()
    with tf.train.MonitoredTrainingSession(checkpoint_dir=tmp_path) as session:
        session.run(train)
    (tmp_path / "model.ckpt-1.data-00000-of-00001").write_bytes(b"")
    with pytest.raises(tf.errors.OpError, match=r"model\.ckpt-1"):
        tf.train.MonitoredTrainingSession(checkpoint_dir=tmp_path)


def test_a_supervisors_threads_save_and_summarise(tmp_path):
    train = counter()
    supervisor = tf.train.Supervisor(
        logdir=tmp_path, save_model_secs=0.02, save_summaries_secs=0.02
    )
    deadline = time.monotonic() + 60
    with supervisor.managed_session() as session:
        session.run(train)
        while not (tmp_path / "model.ckpt-1.meta").exists():
            assert time.monotonic() < deadline
            time.sleep(0.01)
        # Programs also save for themselves while the thread does.
        for _ in range(10):
            supervisor.saver.save(session, supervisor.save_path, 1)
        time.sleep(0.1)
    assert tf.train.load_variable(tmp_path, "global_step") == 1
    assert tags_in(tmp_path) == {"count", "global_step/sec"}


def test_an_error_after_a_request_to_stop_is_not_lost():
    supervisor = tf.train.Supervisor()
    with pytest.raises(KeyError), supervisor.managed_session():
        supervisor.request_stop()
        raise KeyError


@pytest.mark.parametrize(
    "start", [tf.train.MonitoredSession, lambda: tf.train.Supervisor().managed_session()]
)
def test_a_failed_input_thread_gives_its_own_error(start):
    queue = tf.FIFOQueue(1, [tf.float32], [()])
    failing = queue.enqueue(tf.placeholder(tf.float32, [], name="never_fed"))
    tf.train.add_queue_runner(tf.train.QueueRunner(queue, [failing]))
    item = queue.dequeue()
    with pytest.raises(tf.errors.InvalidArgumentError, match="never_fed"), start() as session:
        session.run(item)


def test_a_worker_does_not_wait_for_a_chief_that_cannot_come():
    counter()
    with pytest.raises(tf.errors.DeadlineExceededError, match="only a chief"):
        tf.train.MonitoredTrainingSession(is_chief=False)


def test_waiting_for_a_step():
    train = counter()
    with tf.train.SingularMonitoredSession([tf.train.GlobalStepWaiterHook(1)]) as session:
        threading.Timer(0.05, session.raw_session().run, [train]).start()
        assert session.run(train) == 2

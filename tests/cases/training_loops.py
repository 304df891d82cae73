"""Monitored sessions, their hooks, and the Supervisor."""

import glob
import logging
import os
import re


def _outcome(function, *arguments, **keywords):
    try:
        return function(*arguments, **keywords)
    except Exception as error:
        return type(error).__name__


def _model(tf):
    weight = tf.Variable(4.0, name="weight")
    loss = tf.square(weight, name="loss")
    tf.summary.scalar("rate", 0.25)
    step = tf.train.get_or_create_global_step()
    with tf.control_dependencies([loss]):
        return loss, tf.train.GradientDescentOptimizer(0.25).minimize(loss, step)


def _events(tf, directory):
    tf.summary.FileWriterCache.clear()
    found = []
    for path in sorted(glob.glob(directory + "/events*")):
        for event in tf.train.summary_iterator(path):
            if event.HasField("session_log"):
                log = event.session_log
                found.append([event.step, log.status, log.checkpoint_path])
            found += [[event.step, value.tag] for value in event.summary.value]
    return found


def _files(directory):
    return sorted(name for name in os.listdir(directory) if not name.startswith("events"))


def training_stops_saves_and_resumes(tf):
    results = []
    for hook in (tf.train.StopAtStepHook(last_step=7), tf.train.StopAtStepHook(num_steps=2)):
        with tf.Graph().as_default() as graph:
            loss, train = _model(tf)
            with tf.train.MonitoredTrainingSession(
                checkpoint_dir="run",
                hooks=[hook],
                save_checkpoint_steps=3,
                save_summaries_steps=2,
                log_step_count_steps=3,
            ) as session:
                while not session.should_stop():
                    results.append(session.run([loss, train])[0])
                results += [graph.finalized, _outcome(session.run, loss)]
            results += [graph.finalized, session.should_stop(), _outcome(session.close)]
    return [results, _files("run"), _events(tf, "run")]


def the_order_of_a_hooks_calls(tf):
    x, y = tf.placeholder(tf.int32), tf.placeholder(tf.int32)
    total, calls = x + y, []

    class Hook(tf.train.SessionRunHook):
        def begin(self):
            self.doubled = total * 2
            calls.append("begin")

        def after_create_session(self, session, coord):
            calls.append(["created", session.graph.finalized, coord.should_stop()])

        def before_run(self, run_context):
            calls.append(["before", run_context.original_args.fetches is total])
            options = tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE)
            return tf.train.SessionRunArgs({"twice": self.doubled}, {y: 10}, options)

        def after_run(self, run_context, run_values):
            traced = bool(run_values.run_metadata.step_stats.dev_stats)
            calls.append([run_values.results, run_values.options.trace_level, traced])

        def end(self, session):
            calls.append(["end", session.run(total, {x: 0, y: 1})])

    with tf.train.MonitoredSession(hooks=[Hook(), tf.train.SessionRunHook()]) as session:
        calls.append(session.run(total, {x: 1}))
        calls.append(_outcome(session.run, total, {x: 1, y: 2}))
    return calls


def which_errors_end_a_session_quietly(tf):
    one, results = tf.constant(1), []

    def train(error, final):
        with tf.train.SingularMonitoredSession([final]):
            raise error

    for error in (tf.errors.OutOfRangeError(None, None, ""), StopIteration(), KeyError()):
        final = tf.train.FinalOpsHook(one)
        results.append([_outcome(train, error, final), final.final_ops_values])
    return results


def an_aborted_step_is_retried_in_a_new_session(tf):
    count, sessions = tf.Variable(0), []
    step = count.assign_add(1)

    class Hook(tf.train.SessionRunHook):
        def after_create_session(self, session, coord):
            sessions.append(session)

        def after_run(self, run_context, run_values):
            if len(sessions) == 1:
                raise tf.errors.AbortedError(None, None, "")

    with tf.train.MonitoredSession(hooks=[Hook()]) as session:
        return [session.run(step), len(sessions)]


def step_functions(tf):
    count = tf.Variable(0)
    step, fed = count.assign_add(1), tf.placeholder(tf.int32)

    def step_fn(step_context):
        if step_context.session.run(step) > 2:
            step_context.request_stop()
        return step_context.run_with_hooks(fed)

    seen = []
    with tf.train.MonitoredSession(hooks=[tf.train.FeedFnHook(lambda: {fed: 7})]) as session:
        while not session.should_stop():
            seen.append(session.run_step_fn(step_fn))
    return seen


def scaffolds(tf):
    start, calls = tf.placeholder(tf.float32, []), []
    v = tf.Variable(start)
    local = tf.Variable(5.0, collections=[tf.GraphKeys.LOCAL_VARIABLES])
    scaffold = tf.train.Scaffold(
        init_feed_dict={start: 3}, init_fn=lambda s, session: calls.append(session.run(v))
    )
    copied = tf.train.Scaffold(copy_from_scaffold=scaffold)
    with tf.train.SingularMonitoredSession(scaffold=copied) as session:
        calls.append(session.raw_session().run([v, local]))
    keys = sorted(tf.get_default_graph().get_all_collection_keys())
    return [calls, scaffold.saver is None, copied.summary_op, keys]


def nan_losses(tf):
    loss = tf.placeholder(tf.float32)
    results = []
    for fails in (True, False):
        with tf.train.MonitoredSession(hooks=[tf.train.NanTensorHook(loss, fails)]) as session:
            results += [session.run(loss, {loss: 1}), session.should_stop()]
            results += [_outcome(session.run, [], {loss: float("nan")}), session.should_stop()]
    return results


def logged_tensors(tf):
    count, lines = tf.Variable(0, name="count"), []
    step, small = (
        tf.identity(count.assign_add(1), name="step"),
        tf.constant([1e-6, 1], name="small"),
    )
    handler, logger = logging.Handler(), tf.get_logger()
    handler.emit = lambda record: lines.append(re.sub(r"[\d.]+ sec", "T", record.getMessage()))
    level, handlers, logger.handlers = logger.level, logger.handlers, [handler]
    logger.setLevel("INFO")
    hooks = [
        tf.train.LoggingTensorHook({"n": step, "a": "small"}, every_n_iter=2),
        tf.train.LoggingTensorHook([small.name], at_end=True, formatter=lambda x: f"{list(x)} = "),
    ]
    try:
        with tf.train.MonitoredSession(hooks=hooks) as session:
            for _ in range(4):
                session.run(step)
    finally:
        logger.handlers = handlers
        logger.setLevel(level)
    return [line for line in lines if " = " in line]


def listeners_and_profiles(tf):
    _, train = _model(tf)
    calls = []

    class Listener(tf.train.CheckpointSaverListener):
        def before_save(self, session, global_step_value):
            calls.append(["before", global_step_value])

        def after_save(self, session, global_step_value):
            return global_step_value >= 6

        def end(self, session, global_step_value):
            calls.append(["end", global_step_value])

    saver = tf.train.Saver(max_to_keep=1)
    hooks = [
        tf.train.CheckpointSaverHook("run", None, 3, saver, "m", listeners=[Listener()]),
        tf.train.ProfilerHook(save_steps=2, output_dir="run"),
    ]
    with tf.train.MonitoredSession(hooks=hooks) as session:
        while not session.should_stop():
            session.run(train)
    tf.summary.FileWriterCache.clear()
    return [calls, _files("run")]


def timers(tf):
    timer, results = tf.train.SecondOrStepTimer(every_steps=3), []
    for step in (1, 1, 3, 4, 9):
        results.append(timer.should_trigger_for_step(step))
        if results[-1]:
            results.append(timer.update_last_triggered_step(step)[1])
    return [results, timer.last_triggered_step()]


def misuse(tf):
    train = tf.train
    return [
        _outcome(train.StopAtStepHook),
        _outcome(train.StopAtStepHook, 1, 1),
        _outcome(train.SecondOrStepTimer),
        _outcome(train.LoggingTensorHook, ["x"]),
        _outcome(train.LoggingTensorHook, ["x"], every_n_iter=0),
        _outcome(train.StepCounterHook, every_n_secs=1),
        _outcome(train.SummarySaverHook, 1),
        _outcome(train.CheckpointSaverHook, "run"),
        _outcome(train.MonitoredSession, hooks=[train.StopAtStepHook(1)]),
        _outcome(train.MonitoredTrainingSession, checkpoint_dir="run"),
        tf.summary.FileWriterCache.clear(),
    ]


def session_managers(tf):
    v = tf.Variable(1.0, name="v")
    saver = tf.train.Saver()
    manager = tf.train.SessionManager(ready_op=tf.report_uninitialized_variables())
    results = [
        _outcome(manager.prepare_session, ""),
        _outcome(manager.prepare_session, "", tf.no_op()),
        manager.recover_session("", saver, checkpoint_dir=".")[1],
        _outcome(manager.recover_session, "", saver, ".", "./m"),
        _outcome(manager.wait_for_session, "", max_wait_secs=0),
    ]
    saver.save(manager.prepare_session("", v.assign(2)), "./m")
    session, recovered = manager.recover_session("", saver, checkpoint_dir=".")
    prepared = manager.prepare_session(
        "", v.initializer, saver, checkpoint_filename_with_path="./m"
    )
    return [results, recovered, session.run(v), prepared.run(v)]


def a_supervisor_resumes(tf):
    results = []
    for _ in range(2):
        with tf.Graph().as_default() as graph:
            loss, train = _model(tf)
            supervisor = tf.train.Supervisor(logdir="run", save_model_secs=0, save_summaries_secs=0)
            with supervisor.managed_session() as session:
                results += [session.run([loss, train])[0] for _ in range(2)]
                supervisor.summary_computed(session, session.run(supervisor.summary_op))
                supervisor.saver.save(session, supervisor.save_path, supervisor.global_step)
                results.append(supervisor.should_stop())
            results += [supervisor.should_stop(), graph.finalized]
    return [results, _files("run"), _events(tf, "run")[-3:]]


def a_supervisor_passes_on_errors(tf):
    tf.Variable(1.0)
    supervisor = tf.train.Supervisor()

    def train(error):
        with supervisor.managed_session():
            raise error

    def step(session):
        supervisor.request_stop()

    return [
        _outcome(train, KeyError()),
        _outcome(train, tf.errors.OutOfRangeError(None, None, "")),
        _outcome(supervisor.summary_computed, None, b""),
        [supervisor.save_path, supervisor.summary_writer, supervisor.global_step],
        tf.train.basic_train_loop(supervisor, step),
    ]


def queues_are_started_and_run_out(tf):
    numbers = tf.train.range_input_producer(3, num_epochs=1, shuffle=False).dequeue()
    seen = []
    with tf.train.MonitoredSession() as session:
        while True:
            seen.append(session.run(numbers))
    with tf.train.Supervisor().managed_session() as session:
        while True:
            seen.append(session.run(numbers))
    return seen

def _in_train(module: str) -> str:
    return f"tf.train tf.python.training.{module}"


EXPORTS = {
    "tfcore.api.train.loops.hooks": {
        _in_train("session_run_hook"): """SessionRunArgs SessionRunContext SessionRunHook
            SessionRunValues""",
        _in_train("basic_session_run_hooks"): """FeedFnHook FinalOpsHook GlobalStepWaiterHook
            LoggingTensorHook NanLossDuringTrainingError NanTensorHook SecondOrStepTimer
            StopAtStepHook""",
    },
    "tfcore.api.train.loops.monitored": {
        _in_train("monitored_session"): """ChiefSessionCreator MonitoredSession
            MonitoredTrainingSession SessionCreator SingularMonitoredSession
            WorkerSessionCreator""",
    },
    "tfcore.api.train.loops.scaffold": {_in_train("monitored_session"): "Scaffold"},
    "tfcore.api.train.loops.session_manager": {_in_train("session_manager"): "SessionManager"},
    "tfcore.api.train.loops.supervisor": {_in_train("supervisor"): "Supervisor basic_train_loop"},
    "tfcore.api.train.loops.writing_hooks": {
        _in_train("basic_session_run_hooks"): """CheckpointSaverHook CheckpointSaverListener
            ProfilerHook StepCounterHook SummarySaverHook""",
    },
}

EXPORTS = {
    "tfcore.api.queues.coordinator": {
        "tf.train tf.python.training.coordinator": "Coordinator LooperThread"
    },
    "tfcore.api.queues.queues": {
        "tf tf.queue": "FIFOQueue PaddingFIFOQueue QueueBase RandomShuffleQueue",
        "tf.io": "PaddingFIFOQueue QueueBase RandomShuffleQueue",
    },
    "tfcore.api.queues.runners": {
        "tf.train tf.train.queue_runner tf.python.training.queue_runner": """QueueRunner
            add_queue_runner start_queue_runners"""
    },
}

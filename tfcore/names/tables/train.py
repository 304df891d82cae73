EXPORTS = {
    "tfcore.api.train.global_steps": {"tf.train": "*"},
    "tfcore.api.train.moving_averages": {
        "tf.train": "ExponentialMovingAverage",
        "tf.python.training.moving_averages": "assign_moving_average",
    },
    "tfcore.api.train.optimizer": {"tf.train": "Optimizer"},
    "tfcore.api.train.optimizers": {"tf.train": "*"},
    "tfcore.api.train.schedules": {"tf.train": "* piecewise_constant_decay=piecewise_constant"},
    "tfcore.api.train.slots": {
        "tf.python.training.slot_creator": """create_slot create_slot_with_initializer
            create_zeros_slot""",
    },
}

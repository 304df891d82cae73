"""`tf.contrib.tensorboard.plugins.projector`."""

import os
from typing import Any

from google.protobuf import text_format

from tfcore.api import gfile


def visualize_embeddings(summary_writer: Any, config: Any) -> None:
    """Store `config` in the directory of a FileWriter, or in a directory given by its path."""
    is_writer = hasattr(summary_writer, "get_logdir")
    directory = gfile.local_path(summary_writer.get_logdir() if is_writer else summary_writer)
    gfile.makedirs(directory)
    path = os.path.join(directory, "projector_config.pbtxt")
    gfile.atomic_write_string_to_file(path, text_format.MessageToString(config))

"""TensorBoard's own loader reads what the summary ops make."""

import io
import re
import wave
from pathlib import Path

import numpy as np
import pytest
from google.protobuf import text_format
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.projector.projector_config_pb2 import ProjectorConfig
from tfcore.contrib.tensorboard.plugins import projector

import tfcore as tf
from tfcore.formats import records, summaries

quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)


def test_tensorboard_reads_every_kind(tmp_path, engine):
    pixels = np.arange(18, dtype=np.uint8).reshape(1, 2, 3, 3)
    weights = tf.Variable([1.0, 2.0], name="weights")
    loss = tf.reduce_sum(weights**2)
    train = tf.train.GradientDescentOptimizer(0.25).minimize(loss)
    tf.summary.scalar("loss", loss)
    tf.summary.histogram("spread", weights)
    tf.summary.image("picture", pixels, max_outputs=1)
    tf.summary.audio("sound", [[0.0, 0.5]], 8000, max_outputs=1)
    tf.summary.text("note", "é")
    merged, metadata = tf.summary.merge_all(), tf.RunMetadata()
    with tf.Session() as session, tf.summary.FileWriter(tmp_path, session.graph) as writer:
        session.run(weights.initializer)
        for step in range(2):
            summary, _ = session.run([merged, train], {}, tf.RunOptions(trace_level=3), metadata)
            writer.add_summary(summary, step)
        writer.add_run_metadata(metadata, "last")

    loaded = EventAccumulator(str(tmp_path), {"histograms": 0}).Reload()
    assert "weights" in [node.name for node in loaded.Graph().node]
    assert [event.value for event in loaded.Scalars("loss")] == [5, 1.25]
    assert [event.histogram_value.sum for event in loaded.Histograms("spread")] == [3, 1.5]
    png = loaded.Images("picture/image")[0].encoded_image_string
    np.testing.assert_array_equal(Image.open(io.BytesIO(png)), pixels[0])
    with wave.open(io.BytesIO(loaded.Audio("sound/audio")[0].encoded_audio_string)) as sound:
        assert np.frombuffer(sound.readframes(2), np.int16).tolist() == [0, 16384]
    assert loaded.Tensors("note")[0].tensor_proto.string_val == ["é".encode()]
    assert list(loaded.PluginTagToContent("text")) == ["note"]
    assert "Sum" in [
        x.node_name for x in loaded.RunMetadata("last").step_stats.dev_stats[0].node_stats
    ]


@quick
@given(st.lists(st.floats(-1e100, 1e100)))
def test_each_value_is_counted_in_its_bucket(values):
    histogram = summaries.histogram(np.array(values))
    limits = list(histogram.bucket_limit)
    spans = zip([-np.inf, *limits], limits)
    assert list(histogram.bucket) == [sum(low <= x < high for x in values) for low, high in spans]
    assert sum(histogram.bucket) == histogram.num == len(values)


def test_the_projectors_config(tmp_path):
    config = projector.ProjectorConfig()
    embedding = config.embeddings.add(tensor_name="words:0", metadata_path="é.tsv")
    embedding.sprite.single_image_dim.extend([28, 28])
    with tf.summary.FileWriter(tmp_path) as writer:
        projector.visualize_embeddings(writer, config)
    read = text_format.Parse((tmp_path / "projector_config.pbtxt").read_bytes(), ProjectorConfig())
    assert read.SerializeToString() == config.SerializeToString()


@quick
@given(data=st.data())
def test_a_damaged_event_file_gives_its_good_events_and_then_an_error(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "damaged events"
    frames = [records.frame(tf.Event(step=step).SerializeToString()) for step in (1, 2, 3)]
    contents = bytearray(b"".join(frames))
    at = data.draw(st.integers(0, len(contents) - 1))
    if at % len(frames[0]) and data.draw(st.booleans()):
        del contents[at:]
    else:
        contents[at] ^= data.draw(st.integers(1, 255))
    path.write_bytes(contents)
    steps = []
    with pytest.raises(tf.errors.DataLossError, match="damaged events"):
        steps.extend(event.step for event in tf.train.summary_iterator(path))
    assert steps == [1, 2, 3][: at // len(frames[0])]


def test_records_of_another_kind(tmp_path):
    (tmp_path / "other").write_bytes(records.frame(b"\xff"))
    with pytest.raises(tf.errors.DataLossError, match=r"other.*not an Event"):
        list(tf.train.summary_iterator(tmp_path / "other"))


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    page = (Path(__file__).parents[1] / "docs" / "tensorboard.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(code, {})
    assert len(EventAccumulator("logs").Reload().Scalars("loss")) == 20
    assert "MatMul" in Path("timeline.json").read_text()

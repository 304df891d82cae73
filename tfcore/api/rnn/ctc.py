"""The CTC functions of `tf.nn`."""

from typing import Any

from tfcore.api.rnn.runners import transpose_batch_time
from tfcore.graph import dtypes
from tfcore.graph.composite import SparseTensor
from tfcore.graph.conversion import convert_to_tensor
from tfcore.graph.defaults import name_scope
from tfcore.graph.keywords import renamed
from tfcore.graph.tensor import Tensor
from tfcore.ops import casting, ctc, gathering, joining, masking, shaping


@renamed(logits="inputs")
def ctc_loss(
    labels: SparseTensor,
    inputs: Any = None,
    sequence_length: Any = None,
    preprocess_collapse_repeated: bool = False,
    ctc_merge_repeated: bool = True,
    ignore_longer_outputs_than_inputs: bool = False,
    time_major: bool = True,
) -> Tensor:
    if not isinstance(labels, SparseTensor):
        raise TypeError(f"labels must be a SparseTensor, got {labels!r}.")
    op = ctc.CTCLoss(
        preprocess_collapse_repeated=preprocess_collapse_repeated,
        ctc_merge_repeated=ctc_merge_repeated,
        ignore_longer_outputs_than_inputs=ignore_longer_outputs_than_inputs,
    )
    inputs = inputs if time_major else transpose_batch_time(inputs)
    return op(inputs, labels.indices, labels.values, sequence_length)[0]


def ctc_loss_v2(
    labels: Any,
    logits: Any,
    label_length: Any,
    logit_length: Any,
    logits_time_major: bool = True,
    unique: Any = None,
    blank_index: int | None = None,
    name: str | None = None,
) -> Tensor:
    """With dense labels the blank is class 0 by default. `unique` is only a hint for speed."""
    with name_scope(name, "ctc_loss_dense", [logits]):
        logits = convert_to_tensor(logits, name="logits")
        if not isinstance(labels, SparseTensor):
            shape = shaping.shape(labels, out_type=dtypes.int64)
            places = masking.where(masking.sequence_mask(label_length, shape[1]))
            labels = SparseTensor(places, gathering.gather_nd(labels, places), shape)
        elif blank_index is None:
            raise ValueError("blank_index must be given when labels is a SparseTensor.")
        blank = (blank_index or 0) % shaping.shape(logits)[2]
        parts = logits[:, :, :blank], logits[:, :, blank + 1 :], logits[:, :, blank : blank + 1]
        values = casting.cast(labels.values, dtypes.int32)
        values -= casting.cast(values >= blank, dtypes.int32)
        return ctc_loss(
            SparseTensor(labels.indices, values, labels.dense_shape),
            joining.concat(parts, 2),
            casting.cast(logit_length, dtypes.int32),
            time_major=logits_time_major,
        )


def ctc_greedy_decoder(
    inputs: Any, sequence_length: Any, merge_repeated: bool = True
) -> tuple[list[SparseTensor], Tensor]:
    *parts, scores = ctc.CTCGreedyDecoder(merge_repeated=merge_repeated)(inputs, sequence_length)
    return [SparseTensor(*parts)], scores


def ctc_beam_search_decoder(
    inputs: Any,
    sequence_length: Any,
    beam_width: int = 100,
    top_paths: int = 1,
    merge_repeated: bool = True,
) -> tuple[list[SparseTensor], Tensor]:
    """`merge_repeated` merges even those repeated labels that a blank separated."""
    op = ctc.CTCBeamSearchDecoder(
        beam_width=beam_width, top_paths=top_paths, merge_repeated=merge_repeated
    )
    *parts, scores = op(inputs, sequence_length)
    return [SparseTensor(*parts[rank::top_paths]) for rank in range(top_paths)], scores


def ctc_beam_search_decoder_v2(
    inputs: Any, sequence_length: Any, beam_width: int = 100, top_paths: int = 1
) -> tuple[list[SparseTensor], Tensor]:
    return ctc_beam_search_decoder(inputs, sequence_length, beam_width, top_paths, False)

def _under(package: str, modules: str) -> str:
    return " ".join(f"tf.contrib.{package}.python.ops.{module}" for module in modules.split())


_CELLS = "tf.nn.rnn_cell tf.contrib.rnn"
_IMPLEMENTATION = "tf.python.ops.rnn_cell_impl"
_ATTENTION = _under("seq2seq", "attention_wrapper")

EXPORTS = {
    "tfcore.api.rnn.base": {
        _CELLS: "LSTMStateTuple RNNCell",
        f"tf.contrib.rnn {_IMPLEMENTATION}": "LayerRNNCell",
        _IMPLEMENTATION: "_zero_state_tensors=zero_state_tensors assert_like_rnncell",
        _under("rnn", "core_rnn_cell"): "_linear=linear",
    },
    "tfcore.api.rnn.bidirectional": {
        "tf.nn": "bidirectional_dynamic_rnn",
        "tf.nn tf.contrib.rnn": "static_bidirectional_rnn",
        "tf.contrib.rnn": "stack_bidirectional_dynamic_rnn stack_bidirectional_rnn",
    },
    "tfcore.api.rnn.cells": {_CELLS: "BasicLSTMCell BasicRNNCell GRUCell LSTMCell"},
    "tfcore.api.rnn.contrib_cells": {"tf.contrib.rnn": "*"},
    "tfcore.api.rnn.contrib_wrappers": {
        "tf.contrib.rnn": """AttentionCellWrapper CompiledWrapper EmbeddingWrapper HighwayWrapper
            InputProjectionWrapper OutputProjectionWrapper""",
    },
    "tfcore.api.rnn.crf": {"tf.contrib.crf": "*"},
    "tfcore.api.rnn.ctc": {
        "tf.nn": """ctc_beam_search_decoder ctc_beam_search_decoder_v2 ctc_greedy_decoder ctc_loss
            ctc_loss_v2""",
    },
    "tfcore.api.rnn.fused": {"tf.contrib.rnn": "*"},
    "tfcore.api.rnn.runners": {
        "tf.nn": "dynamic_rnn raw_rnn",
        "tf.nn tf.contrib.rnn": "static_rnn static_state_saving_rnn",
        "tf.contrib.rnn": "best_effort_input_batch_size transpose_batch_time",
        "tf.python.ops.rnn": "_transpose_batch_time=transpose_batch_time",
    },
    "tfcore.api.rnn.wrappers": {
        _CELLS: "DeviceWrapper DropoutWrapper MultiRNNCell ResidualWrapper",
    },
    "tfcore.api.seq2seq.attention": {
        "tf.contrib.seq2seq": """AttentionMechanism BahdanauAttention BahdanauMonotonicAttention
            LuongAttention LuongMonotonicAttention hardmax monotonic_attention safe_cumprod""",
        _ATTENTION: "_BaseAttentionMechanism=BaseAttentionMechanism",
    },
    "tfcore.api.seq2seq.attention_wrapper": {
        "tf.contrib.seq2seq": "AttentionWrapper AttentionWrapperState",
        _ATTENTION: "_compute_attention=compute_attention",
    },
    "tfcore.api.seq2seq.beam_search": {
        "tf.contrib.seq2seq": """BeamSearchDecoder BeamSearchDecoderOutput BeamSearchDecoderState
            FinalBeamSearchDecoderOutput tile_batch""",
        _under("seq2seq", "beam_search_decoder"): "gather_tree_from_array",
    },
    "tfcore.api.seq2seq.decoding": {
        "tf.contrib.seq2seq": "BasicDecoder BasicDecoderOutput Decoder dynamic_decode",
    },
    "tfcore.api.seq2seq.helpers": {
        "tf.contrib.seq2seq": """CustomHelper GreedyEmbeddingHelper Helper InferenceHelper
            SampleEmbeddingHelper ScheduledEmbeddingTrainingHelper ScheduledOutputTrainingHelper
            TrainingHelper""",
    },
    "tfcore.api.seq2seq.legacy": {"tf.contrib.legacy_seq2seq": "*"},
    "tfcore.api.seq2seq.losses": {
        "tf.contrib.seq2seq": "sequence_loss",
        "tf.contrib.legacy_seq2seq": "sequence_loss=legacy_sequence_loss sequence_loss_by_example",
    },
    "tfcore.ops.beams": {"tf.contrib.seq2seq": "gather_tree"},
}

INCLUDES = {
    f"{_IMPLEMENTATION} tf.python.ops.rnn_cell": "tf.nn.rnn_cell",
    "tf.python.ops.ctc_ops tf.python.ops.rnn": "tf.nn",
    _under("crf", "crf"): "tf.contrib.crf",
    _under("legacy_seq2seq", "seq2seq"): "tf.contrib.legacy_seq2seq",
    _under("rnn", "core_rnn_cell fused_rnn_cell gru_ops lstm_ops rnn rnn_cell"): "tf.contrib.rnn",
    _under(
        "seq2seq",
        "attention_wrapper basic_decoder beam_search_decoder beam_search_ops decoder helper loss",
    ): "tf.contrib.seq2seq",
}

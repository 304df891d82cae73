"""Summaries, and the events that TensorBoard reads."""

MESSAGES = {
    "Event": """
        1 wall_time: double; 2 step: int64; 3 file_version: string in what;
        4 graph_def: bytes in what; 5 summary: Summary in what; 6 log_message: LogMessage in what;
        7 session_log: SessionLog in what; 8 tagged_run_metadata: TaggedRunMetadata in what;
        9 meta_graph_def: bytes in what
    """,
    "Summary": "1 value: Summary.Value[]",
    "Summary.Value": """
        1 tag: string; 2 simple_value: float in value;
        3 obsolete_old_style_histogram: bytes in value; 4 image: Summary.Image in value;
        5 histo: HistogramProto in value; 6 audio: Summary.Audio in value; 7 node_name: string;
        8 tensor: TensorProto in value; 9 metadata: SummaryMetadata
    """,
    "SummaryMetadata": """
        1 plugin_data: SummaryMetadata.PluginData; 2 display_name: string;
        3 summary_description: string
    """,
    "SummaryMetadata.PluginData": "1 plugin_name: string; 2 content: bytes",
    "Summary.Image": """
        1 height: int32; 2 width: int32; 3 colorspace: int32; 4 encoded_image_string: bytes
    """,
    "HistogramProto": """
        1 min: double; 2 max: double; 3 num: double; 4 sum: double; 5 sum_squares: double;
        6 bucket_limit: double[]; 7 bucket: double[]
    """,
    "Summary.Audio": """
        1 sample_rate: float; 2 num_channels: int64; 3 length_frames: int64;
        4 encoded_audio_string: bytes; 5 content_type: string
    """,
    "LogMessage": "1 level: LogMessage.Level; 2 message: string",
    "SessionLog": "1 status: SessionLog.SessionStatus; 2 checkpoint_path: string; 3 msg: string",
    "TaggedRunMetadata": "1 tag: string; 2 run_metadata: bytes",
}

ENUMS = {
    "LogMessage.Level": "UNKNOWN=0 DEBUGGING=10 INFO=20 WARN=30 ERROR=40 FATAL=50",
    "SessionLog.SessionStatus": "STATUS_UNSPECIFIED=0 START=1 STOP=2 CHECKPOINT=3",
}

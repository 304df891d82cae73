"""Training examples, and the record of a queue's runner."""

MESSAGES = {
    "BytesList": "1 value: bytes[]",
    "FloatList": "1 value: float[]",
    "Int64List": "1 value: int64[]",
    "Feature": """
        1 bytes_list: BytesList in kind; 2 float_list: FloatList in kind;
        3 int64_list: Int64List in kind
    """,
    "Features": "1 feature: map<string,Feature>",
    "FeatureList": "1 feature: Feature[]",
    "FeatureLists": "1 feature_list: map<string,FeatureList>",
    "Example": "1 features: Features",
    "SequenceExample": "1 context: Features; 2 feature_lists: FeatureLists",
    # These are not TensorFlow's. They read a list of Examples or Features as one.
    "MergedExamples": "1 merged: MergedExamples.Example",
    "MergedExamples.Example": "1 features: MergedExamples.Features",
    "MergedExamples.Features": "1 entries: MergedExamples.Entries",
    "MergedExamples.Entries": "1 key: bytes[]; 2 value: bytes[]",
    "MergedFeatures": "1 merged: MergedFeatures.Runs",
    "MergedFeatures.Runs": """
        1 bytes_list: BytesList; 2 float_list: BytesList; 3 int64_list: BytesList
    """,
    "QueueRunnerDef": """
        1 queue_name: string; 2 enqueue_op_name: string[]; 3 close_op_name: string;
        4 cancel_op_name: string; 5 queue_closed_exception_types: int32[]
    """,
}

ENUMS: dict[str, str] = {}

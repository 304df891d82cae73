EXPORTS = {
    "tfcore.api.data.dataset": {
        "tf.data": "Dataset Options",
        "tf.data.experimental tf.contrib.data": "AUTOTUNE",
    },
    "tfcore.api.data.experimental": {
        "tf.data.experimental tf.contrib.data": """Counter bucket_by_sequence_length
            choose_from_datasets enumerate_dataset group_by_window ignore_errors map_and_batch
            parallel_interleave prefetch_to_device scan shuffle_and_repeat take_while unbatch""",
        "tf.contrib.data": """batch_and_drop_remainder padded_batch_and_drop_remainder
            sloppy_interleave""",
    },
    "tfcore.api.data.features": {
        "tf tf.io": """FixedLenFeature FixedLenSequenceFeature SparseFeature VarLenFeature
            parse_example parse_single_example parse_single_sequence_example"""
    },
    "tfcore.api.data.images": {"tf.image tf.io": "decode_image"},
    "tfcore.api.data.iterators": {
        "tf.data": "Iterator make_initializable_iterator make_one_shot_iterator",
        "tf.data.experimental tf.contrib.data": "get_single_element",
    },
    "tfcore.api.data.readers": {
        "tf.data": "FixedLengthRecordDataset TFRecordDataset TextLineDataset"
    },
    "tfcore.api.data.structure": {
        "tf": "SparseTensorSpec TensorSpec",
        "tf.data": "DatasetSpec get_output_classes get_output_shapes get_output_types",
        "tf.data.experimental": "get_structure",
    },
    "tfcore.api.data.tf_records": {
        "tf.io tf.python_io tf.python.lib.io.tf_record": """TFRecordCompressionType
            TFRecordOptions TFRecordWriter tf_record_iterator"""
    },
    "tfcore.formats.protos": {
        "tf.train tf.core.example.example_pb2": "Example SequenceExample",
        "tf.train tf.core.example.feature_pb2": """BytesList Feature FeatureList FeatureLists
            Features FloatList Int64List""",
    },
    "tfcore.ops.inputs.decoding": {
        "tf tf.io": "decode_compressed decode_csv decode_raw parse_tensor serialize_tensor"
    },
    "tfcore.ops.inputs.files": {"tf tf.io": "matching_files read_file write_file"},
    "tfcore.ops.inputs.images": {
        "tf.image tf.io": """decode_and_crop_jpeg decode_bmp decode_gif decode_jpeg decode_png
            encode_jpeg extract_jpeg_shape""",
        "tf.image": "encode_png",
    },
}

INCLUDES = {
    "tf.python.data.ops.dataset_ops tf.python.data.ops.iterator_ops": "tf.data",
    "tf.python.ops.io_ops tf.python.ops.parsing_ops": "tf",
    "tf.python.training.input": "tf.train",
}

"""Checkpoints, the variables in a meta graph, and SavedModels."""

MESSAGES = {
    "BundleHeaderProto": """
        1 num_shards: int32; 2 endianness: BundleHeaderProto.Endianness; 3 version: VersionDef
    """,
    "BundleEntryProto": """
        1 dtype: DataType; 2 shape: TensorShapeProto; 3 shard_id: int32; 4 offset: int64;
        5 size: int64; 6 crc32c: fixed32; 7 slices: TensorSliceProto[]
    """,
    "TensorSliceProto": "1 extent: TensorSliceProto.Extent[]",
    "TensorSliceProto.Extent": "1 start: int64; 2 length: int64 in has_length",
    "CheckpointState": """
        1 model_checkpoint_path: string; 2 all_model_checkpoint_paths: string[];
        3 all_model_checkpoint_timestamps: double[]; 4 last_preserved_timestamp: double
    """,
    "VariableDef": """
        1 variable_name: string; 2 initializer_name: string; 3 snapshot_name: string;
        4 save_slice_info_def: SaveSliceInfoDef; 5 is_resource: bool; 6 initial_value_name: string;
        7 trainable: bool; 8 synchronization: VariableSynchronization;
        9 aggregation: VariableAggregation
    """,
    "SaveSliceInfoDef": """
        1 full_name: string; 2 full_shape: int64[]; 3 var_offset: int64[]; 4 var_shape: int64[]
    """,
    "SavedModel": "1 saved_model_schema_version: int64; 2 meta_graphs: MetaGraphDef[]",
}

ENUMS = {
    "BundleHeaderProto.Endianness": "LITTLE=0 BIG=1",
    "VariableSynchronization": """
        VARIABLE_SYNCHRONIZATION_AUTO=0 VARIABLE_SYNCHRONIZATION_NONE=1
        VARIABLE_SYNCHRONIZATION_ON_WRITE=2 VARIABLE_SYNCHRONIZATION_ON_READ=3
    """,
    "VariableAggregation": """
        VARIABLE_AGGREGATION_NONE=0 VARIABLE_AGGREGATION_SUM=1 VARIABLE_AGGREGATION_MEAN=2
        VARIABLE_AGGREGATION_ONLY_FIRST_REPLICA=3
    """,
}

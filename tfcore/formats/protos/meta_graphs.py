"""A graph with its collections and signatures. TensorFlow 2's object graph is left out."""

MESSAGES = {
    "MetaGraphDef": """
        1 meta_info_def: MetaGraphDef.MetaInfoDef; 2 graph_def: GraphDef; 3 saver_def: SaverDef;
        4 collection_def: map<string,CollectionDef>; 5 signature_def: map<string,SignatureDef>;
        6 asset_file_def: AssetFileDef[]
    """,
    "MetaGraphDef.MetaInfoDef": """
        1 meta_graph_version: string; 2 stripped_op_list: OpList; 3 any_info: google.protobuf.Any;
        4 tags: string[]; 5 tensorflow_version: string; 6 tensorflow_git_version: string;
        7 stripped_default_attrs: bool
    """,
    "SaverDef": """
        1 filename_tensor_name: string; 2 save_tensor_name: string; 3 restore_op_name: string;
        4 max_to_keep: int32; 5 sharded: bool; 6 keep_checkpoint_every_n_hours: float;
        7 version: SaverDef.CheckpointFormatVersion
    """,
    "CollectionDef": """
        1 node_list: CollectionDef.NodeList in kind; 2 bytes_list: CollectionDef.BytesList in kind;
        3 int64_list: CollectionDef.Int64List in kind;
        4 float_list: CollectionDef.FloatList in kind; 5 any_list: CollectionDef.AnyList in kind
    """,
    "CollectionDef.NodeList": "1 value: string[]",
    "CollectionDef.BytesList": "1 value: bytes[]",
    "CollectionDef.Int64List": "1 value: int64[]",
    "CollectionDef.FloatList": "1 value: float[]",
    "CollectionDef.AnyList": "1 value: google.protobuf.Any[]",
    "SignatureDef": """
        1 inputs: map<string,TensorInfo>; 2 outputs: map<string,TensorInfo>; 3 method_name: string
    """,
    "TensorInfo": """
        1 name: string in encoding; 2 dtype: DataType; 3 tensor_shape: TensorShapeProto;
        4 coo_sparse: TensorInfo.CooSparse in encoding
    """,
    "TensorInfo.CooSparse": """
        1 values_tensor_name: string; 2 indices_tensor_name: string;
        3 dense_shape_tensor_name: string
    """,
    "AssetFileDef": "1 tensor_info: TensorInfo; 2 filename: string",
}

ENUMS = {
    "SaverDef.CheckpointFormatVersion": "LEGACY=0 V1=1 V2=2",
}

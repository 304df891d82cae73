"""Tensors, shapes and dtypes."""

MESSAGES = {
    "TensorShapeProto": "2 dim: TensorShapeProto.Dim[]; 3 unknown_rank: bool",
    "TensorShapeProto.Dim": "1 size: int64; 2 name: string",
    "TensorProto": """
        1 dtype: DataType; 2 tensor_shape: TensorShapeProto; 3 version_number: int32;
        4 tensor_content: bytes; 5 float_val: float[]; 6 double_val: double[]; 7 int_val: int32[];
        8 string_val: bytes[]; 9 scomplex_val: float[]; 10 int64_val: int64[]; 11 bool_val: bool[];
        12 dcomplex_val: double[]; 13 half_val: int32[];
        14 resource_handle_val: ResourceHandleProto[]; 15 variant_val: VariantTensorDataProto[];
        16 uint32_val: uint32[]; 17 uint64_val: uint64[]
    """,
    "ResourceHandleProto": """
        1 device: string; 2 container: string; 3 name: string; 4 hash_code: uint64;
        5 maybe_type_name: string; 6 dtypes_and_shapes: ResourceHandleProto.DtypeAndShape[]
    """,
    "ResourceHandleProto.DtypeAndShape": "1 dtype: DataType; 2 shape: TensorShapeProto",
    "VariantTensorDataProto": "1 type_name: string; 2 metadata: bytes; 3 tensors: TensorProto[]",
}

_DATA_TYPES = """
    FLOAT DOUBLE INT32 UINT8 INT16 INT8 STRING COMPLEX64 INT64 BOOL QINT8 QUINT8 QINT32 BFLOAT16
    QINT16 QUINT16 UINT16 COMPLEX128 HALF RESOURCE VARIANT UINT32 UINT64
"""

ENUMS = {
    "DataType": "DT_INVALID=0 "
    + " ".join(
        f"DT_{name}{suffix}={number}"
        for suffix, first in [("", 1), ("_REF", 101)]
        for number, name in enumerate(_DATA_TYPES.split(), first)
    ),
}

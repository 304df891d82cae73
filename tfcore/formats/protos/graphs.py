"""Graphs, their nodes, and the definitions of ops and functions."""

MESSAGES = {
    "GraphDef": """
        1 node: NodeDef[]; 2 library: FunctionDefLibrary; 3 version: int32; 4 versions: VersionDef
    """,
    "NodeDef": """
        1 name: string; 2 op: string; 3 input: string[]; 4 device: string;
        5 attr: map<string,AttrValue>; 6 experimental_debug_info: NodeDef.ExperimentalDebugInfo
    """,
    "AttrValue": """
        1 list: AttrValue.ListValue in value; 2 s: bytes in value; 3 i: int64 in value;
        4 f: float in value; 5 b: bool in value; 6 type: DataType in value;
        7 shape: TensorShapeProto in value; 8 tensor: TensorProto in value;
        9 placeholder: string in value; 10 func: NameAttrList in value
    """,
    "AttrValue.ListValue": """
        2 s: bytes[]; 3 i: int64[]; 4 f: float[]; 5 b: bool[]; 6 type: DataType[];
        7 shape: TensorShapeProto[]; 8 tensor: TensorProto[]; 9 func: NameAttrList[]
    """,
    "NameAttrList": "1 name: string; 2 attr: map<string,AttrValue>",
    "NodeDef.ExperimentalDebugInfo": """
        1 original_node_names: string[]; 2 original_func_names: string[]
    """,
    "VersionDef": "1 producer: int32; 2 min_consumer: int32; 3 bad_consumers: int32[]",
    "FunctionDefLibrary": "1 function: FunctionDef[]; 2 gradient: GradientDef[]",
    "FunctionDef": """
        1 signature: OpDef; 3 node_def: NodeDef[]; 4 ret: map<string,string>;
        5 attr: map<string,AttrValue>; 6 control_ret: map<string,string>;
        7 arg_attr: map<uint32,FunctionDef.ArgAttrs>
    """,
    "OpDef": """
        1 name: string; 2 input_arg: OpDef.ArgDef[]; 3 output_arg: OpDef.ArgDef[];
        4 attr: OpDef.AttrDef[]; 5 summary: string; 6 description: string;
        8 deprecation: OpDeprecation; 16 is_aggregate: bool; 17 is_stateful: bool;
        18 is_commutative: bool; 19 allows_uninitialized_input: bool; 20 control_output: string[]
    """,
    "OpDef.ArgDef": """
        1 name: string; 2 description: string; 3 type: DataType; 4 type_attr: string;
        5 number_attr: string; 6 type_list_attr: string; 16 is_ref: bool
    """,
    "OpDef.AttrDef": """
        1 name: string; 2 type: string; 3 default_value: AttrValue; 4 description: string;
        5 has_minimum: bool; 6 minimum: int64; 7 allowed_values: AttrValue
    """,
    "OpDeprecation": "1 version: int32; 2 explanation: string",
    "FunctionDef.ArgAttrs": "1 attr: map<string,AttrValue>",
    "GradientDef": "1 function_name: string; 2 gradient_func: string",
    "OpList": "1 op: OpDef[]",
}

ENUMS: dict[str, str] = {}

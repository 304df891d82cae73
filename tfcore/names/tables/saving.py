_STATE_FILES = """checkpoint_exists generate_checkpoint_state_proto get_checkpoint_mtimes
    get_checkpoint_state latest_checkpoint remove_checkpoint update_checkpoint_state"""
_READERS = "init_from_checkpoint list_variables load_checkpoint load_variable"
_SLIM = "tf.contrib.framework tf.contrib.slim"


def _saved_model(module: str) -> str:
    return f"tf.saved_model tf.saved_model.{module} tf.python.saved_model.{module}"


EXPORTS = {
    "tfcore.api.importer": {"tf tf.graph_util tf.python.framework.importer": "import_graph_def"},
    "tfcore.api.saving.graph_util": {
        "tf.io tf.train tf.python.framework.graph_io": "write_graph",
        "tf.graph_util tf.python.framework.graph_util tf.python.framework.graph_util_impl": """
            convert_variables_to_constants extract_sub_graph remove_training_nodes
            tensor_shape_from_node_def_name""",
    },
    "tfcore.api.saving.meta_graphs": {"tf.python.framework.ops": "register_proto_function"},
    "tfcore.api.saving.saver": {
        "tf.train tf.python.training.saver": "Saver export_meta_graph import_meta_graph",
        "tf.python.training.saver": "BaseSaverBuilder",
    },
    "tfcore.api.saving.state_files": {
        "tf.train tf.python.training.saver tf.python.training.checkpoint_management": _STATE_FILES,
        "tf.train": "checkpoints_iterator",
    },
    "tfcore.api.saving.warm_starts": {
        "tf.train tf.contrib.framework tf.python.training.checkpoint_utils": _READERS,
        "tf.train": "warm_start",
        _SLIM: "assign_from_checkpoint assign_from_checkpoint_fn",
    },
    "tfcore.graph.checkpoints": {
        "tf.train tf.python.pywrap_tensorflow": "NewCheckpointReader=CheckpointReader",
    },
    "tfcore.api.saving.saved_models": {
        "tf.saved_model": "Builder=SavedModelBuilder contains_saved_model simple_save",
        "tf.saved_model.builder tf.python.saved_model.builder": "SavedModelBuilder",
        "tf.saved_model.main_op": "main_op",
        _saved_model("loader"): "load maybe_saved_model_directory=contains_saved_model",
        _saved_model("tag_constants"): "GPU SERVING TPU TRAINING",
        _saved_model("constants"): """ASSETS_DIRECTORY ASSETS_KEY LEGACY_INIT_OP_KEY MAIN_OP_KEY
            SAVED_MODEL_FILENAME_PB SAVED_MODEL_FILENAME_PBTXT SAVED_MODEL_SCHEMA_VERSION
            VARIABLES_DIRECTORY VARIABLES_FILENAME""",
    },
    "tfcore.api.saving.signatures": {
        _saved_model("utils"): "build_tensor_info get_tensor_from_tensor_info",
        _saved_model("signature_def_utils"): """build_signature_def classification_signature_def
            is_valid_signature predict_signature_def regression_signature_def""",
        _saved_model("signature_constants"): """CLASSIFY_INPUTS CLASSIFY_METHOD_NAME
            CLASSIFY_OUTPUT_CLASSES CLASSIFY_OUTPUT_SCORES DEFAULT_SERVING_SIGNATURE_DEF_KEY
            PREDICT_INPUTS PREDICT_METHOD_NAME PREDICT_OUTPUTS REGRESS_INPUTS REGRESS_METHOD_NAME
            REGRESS_OUTPUTS""",
    },
    "tfcore.formats.protos": {
        "tf.core.framework.variable_pb2": "SaveSliceInfoDef VariableDef",
        "tf.core.protobuf.saved_model_pb2": "SavedModel",
        "tf.python.training.checkpoint_state_pb2": "CheckpointState",
    },
}

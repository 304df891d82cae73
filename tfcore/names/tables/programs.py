_FILE_IO = "tf.python.lib.io.file_io"

EXPORTS = {
    "tfcore.api.app": {
        "tf.app": "run",
        "tf.flags": """ArgumentParser ArgumentSerializer BooleanFlag BooleanParser
            CantOpenFlagFileError DEFINE DEFINE_alias DEFINE_bool DEFINE_boolean DEFINE_enum
            DEFINE_enum_class DEFINE_flag DEFINE_float DEFINE_integer DEFINE_list DEFINE_multi
            DEFINE_multi_enum DEFINE_multi_enum_class DEFINE_multi_float DEFINE_multi_integer
            DEFINE_multi_string DEFINE_spaceseplist DEFINE_string DuplicateFlagError EnumFlag
            EnumParser Error FLAGS Flag FlagValues FloatParser IllegalFlagValueError IntegerParser
            ListParser ListSerializer MultiFlag UnparsedFlagAccessError UnrecognizedFlagError
            ValidationError adopt_module_key_flags declare_key_flag disclaim_key_flags doc_to_help
            flag_dict_to_args get_help_width mark_bool_flags_as_mutual_exclusive
            mark_flag_as_required mark_flags_as_mutual_exclusive mark_flags_as_required
            multi_flags_validator register_multi_flags_validator register_validator text_wrap
            validator""",
    },
    "tfcore.api.gfile": {
        "tf.gfile": """Copy=copy DeleteRecursively=rmtree Exists=exists FastGFile=GFile GFile
            Glob=glob IsDirectory=isdir ListDirectory=listdir MakeDirs=makedirs MkDir=mkdir
            Open=GFile Remove=remove Rename=rename Stat=stat Walk=walk""",
        "tf.io.gfile": """GFile copy exists glob isdir listdir makedirs mkdir remove rename rmtree
            stat walk""",
        _FILE_IO: """FileIO=GFile atomic_write_string_to_file copy create_dir=mkdir
            delete_file=remove delete_recursively=rmtree file_exists=exists get_matching_files=glob
            is_directory=isdir list_directory=listdir read_file_to_string
            recursive_create_dir=makedirs rename stat walk write_string_to_file""",
    },
    "tfcore.api.logs": {
        "tf tf.python.platform.tf_logging": "get_logger",
        "tf.logging": """DEBUG ERROR FATAL INFO WARN debug error fatal flush get_verbosity info log
            log_every_n log_first_n log_if set_verbosity vlog=log warn=warning warning""",
    },
    "tfcore.api.testing.cases": {
        "tf.test": "TestCase get_temp_dir main",
        "tf.python.framework.test_util": "TensorFlowTestCase=TestCase",
        "tf.python.platform.googletest": "GetTempDir=get_temp_dir TestCase main",
    },
    "tfcore.api.testing.gradient_checks": {
        "tf.test tf.python.ops.gradient_checker": "compute_gradient compute_gradient_error",
    },
    "absl.testing.absltest": {"tf.test": "mock"},
}

INCLUDES = {
    "tf.app.flags tf.python.platform.flags": "tf.flags",
    "tf.python.platform.app": "tf.app",
    "tf.python.platform.gfile": "tf.gfile",
    "tf.python.platform.test": "tf.test",
    "tf.python.platform.tf_logging": "tf.logging",
}

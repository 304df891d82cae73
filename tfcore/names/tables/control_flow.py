_NEST = "tf.contrib.framework.nest tf.python.util.nest"
_SMART = "tf.contrib.framework tf.python.framework.smart_cond"

EXPORTS = {
    "tfcore.api.assertions": {
        "tf": "add_check_numerics_ops verify_tensor_all_finite",
        "tf tf.debugging": """assert_equal assert_greater assert_greater_equal assert_integer
            assert_less assert_less_equal assert_near assert_negative assert_non_negative
            assert_non_positive assert_none_equal assert_positive assert_proper_iterable assert_rank
            assert_rank_at_least assert_rank_in assert_same_float_dtype assert_scalar assert_type
            is_numeric_tensor""",
        "tf.debugging": "assert_all_finite=verify_tensor_all_finite",
    },
    "tfcore.api.branching": {
        "tf": "case switch_case",
        _SMART: "smart_case smart_cond smart_constant_value",
    },
    "tfcore.api.control_flow": {"tf": "cond while_loop"},
    "tfcore.api.functional": {"tf": "foldl foldr map_fn scan"},
    "tfcore.api.tensor_array": {"tf": "TensorArray"},
    "tfcore.graph.nest": {
        _NEST: """assert_shallow_structure flatten_dict_items flatten_up_to
            flatten_with_joined_string_paths flatten_with_tuple_paths flatten_with_tuple_paths_up_to
            get_traverse_shallow_structure is_sequence=is_nested map_structure_up_to
            map_structure_with_paths map_structure_with_tuple_paths
            map_structure_with_tuple_paths_up_to yield_flat_paths""",
    },
    "tfcore.ops.callbacks": {"tf": "numpy_function py_func"},
    "tfcore.ops.checks": {"tf tf.debugging": "Assert=assert_that check_numerics"},
    "tfcore.ops.printing": {
        "tf": "Print=print_and_pass print=print_values",
        "tf.strings": "format=string_format",
    },
}

INCLUDES = {_NEST: "tf.nest", "tf.python.ops.map_fn tf.python.ops.numerics": "tf"}

EXPORTS = {
    "tfcore.api.variables": {"tf": "Variable VariableAggregation VariableSynchronization"},
    "tfcore.api.variable_collections": {
        "tf": """* all_variables=global_variables initialize_variables=variables_initializer
            initialize_all_variables=global_variables_initializer
            initialize_local_variables=local_variables_initializer""",
    },
    "tfcore.ops.state": {"tf": "assign assign_add assign_sub count_up_to is_variable_initialized"},
}

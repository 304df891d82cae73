EXPORTS = {
    "tfcore.api.control_flow": {"tf": "cond while_loop"},
    "tfcore.api.tensor_array": {"tf": "TensorArray"},
}

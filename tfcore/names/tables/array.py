EXPORTS = {
    "tfcore.ops.shaping": {"tf": "reshape shape"},
}

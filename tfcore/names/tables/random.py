EXPORTS = {
    "tfcore.api.initializers": {
        "tf": """constant_initializer=Constant glorot_normal_initializer=GlorotNormal
            glorot_uniform_initializer=GlorotUniform ones_initializer=Ones
            orthogonal_initializer=Orthogonal random_normal_initializer=RandomNormal
            random_uniform_initializer=RandomUniform truncated_normal_initializer=TruncatedNormal
            uniform_unit_scaling_initializer=UniformUnitScaling
            variance_scaling_initializer=VarianceScaling zeros_initializer=Zeros""",
        "tf.initializers": """constant=Constant glorot_normal=GlorotNormal
            glorot_uniform=GlorotUniform he_normal he_uniform identity=Identity lecun_normal
            lecun_uniform ones=Ones orthogonal=Orthogonal random_normal=RandomNormal
            random_uniform=RandomUniform truncated_normal=TruncatedNormal
            uniform_unit_scaling=UniformUnitScaling variance_scaling=VarianceScaling zeros=Zeros""",
    },
    "tfcore.ops.random": {
        "tf": "random_normal random_uniform",
        "tf tf.random": "get_seed set_random_seed truncated_normal",
        "tf.random": "normal=random_normal uniform=random_uniform",
    },
    "tfcore.ops.rejection": {
        "tf": "random_gamma random_poisson",
        "tf.random": "gamma=random_gamma poisson=random_poisson",
    },
    "tfcore.ops.sampling": {
        "tf": "random_shuffle",
        "tf tf.image": "random_crop",
        "tf tf.random": "multinomial",
        "tf.random": "categorical shuffle=random_shuffle",
    },
    "tfcore.ops.stateless": {
        "tf.random": """stateless_categorical stateless_multinomial stateless_normal
            stateless_truncated_normal stateless_uniform""",
    },
}

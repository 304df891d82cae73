EXPORTS = {
    "tfcore.api.distributions.base": {
        "tf.distributions": """Distribution FULLY_REPARAMETERIZED NOT_REPARAMETERIZED RegisterKL
            ReparameterizationType kl_divergence""",
    },
    "tfcore.api.distributions.continuous": {
        "tf.distributions": "Beta Dirichlet Exponential Gamma Laplace StudentT Uniform",
    },
    "tfcore.api.distributions.discrete": {
        "tf.distributions": "Bernoulli Categorical DirichletMultinomial Multinomial",
    },
    "tfcore.api.distributions.gaussian": {
        "tf.distributions": "Normal",
        "tf.contrib.distributions": "MultivariateNormalDiag",
    },
}

INCLUDES = {"tf.contrib.distributions": "tf.distributions"}

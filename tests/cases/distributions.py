"""tf.distributions. Parameters are float64, to compare formulas and not their rounding."""

import numpy as np

from feeding import fed, run

_STATISTICS = "mean mode variance stddev covariance entropy batch_shape_tensor event_shape_tensor"
_FUNCTIONS = "prob log_prob cdf log_cdf survival_function log_survival_function"


def _wide(tf, values, dtype=np.float64):
    values = np.array(values, dtype)
    tensor = tf.placeholder(dtype, values.shape)
    tf.add_to_collection("feeds", (tensor, values))
    return tensor


def _described(tf, kind, parameters, at, other=None, dtype=np.float64, sampled=True):
    parameters = {key: _wide(tf, value, dtype) for key, value in parameters.items()}
    made, at = kind(**parameters), _wide(tf, at, dtype)
    found = {"sample": made.sample([2, 2], seed=5)} if sampled else {}
    for name in _STATISTICS.split() + _FUNCTIONS.split():
        try:
            found[name] = getattr(made, name)(*[at] * (name in _FUNCTIONS.split()))
        except NotImplementedError:
            continue
    if other:
        other = made.copy(**{key: _wide(tf, value, dtype) for key, value in other.items()})
        found.update(
            kl=tf.distributions.kl_divergence(made, other), cross=made.cross_entropy(other)
        )
    learned = [x for key, x in parameters.items() if key != "total_count"]
    for name in sorted({"log_prob", "kl", "entropy"} & set(found)):
        found["d_" + name] = tf.gradients(found[name], learned, unconnected_gradients="zero")
    shapes = {k: [str(x.shape), x.dtype.name] for k, x in found.items() if k[:2] != "d_"}
    is_smooth = made.reparameterization_type == tf.distributions.FULLY_REPARAMETERIZED
    return [str(made), is_smooth, shapes, run(tf, found)]


def normal(tf):
    given = {"loc": [0, 1], "scale": [[1], [2]]}
    return _described(tf, tf.distributions.Normal, given, [0.3, -3], {"scale": 3})


def normal_tails_and_quantiles(tf):
    made = tf.contrib.distributions.Normal(_wide(tf, 1), _wide(tf, 2))
    far, p = _wide(tf, [-500, -62, -55, -9, 1, 9]), _wide(tf, [1e-30, 1e-4, 0.3, 0.5, 0.99])
    logs, places = made.log_cdf(far), made.quantile(p)
    ends = made.quantile(_wide(tf, [0, 1]))
    return run(tf, [logs, places, ends, tf.gradients(logs, far), tf.gradients(places, p)])


def multivariate_normal(tf):
    given = {"loc": [[0, 1, 2], [1, 1, 1]], "scale_diag": [[1, 2, 0.5], [3, 1, 1]]}
    kind = tf.contrib.distributions.MultivariateNormalDiag
    return _described(tf, kind, given, [0.3, -1, 2], {"scale_diag": [2, 1, 1]})


def multivariate_normal_defaults(tf):
    kind = tf.contrib.distributions.MultivariateNormalDiag
    made = [kind([1.0, 2]), kind(scale_diag=[1.0, -2]), kind([1.0, 2], None, 3.0)]
    made.append(kind([1.0, 2], [1.0, 2], 0.5))
    return run(tf, [[x.mean(), x.stddev(), x.log_prob([0.0, 1]), x.sample(seed=1)] for x in made])


def uniform(tf):
    return _described(tf, tf.distributions.Uniform, {"low": 0, "high": [1, 4]}, [[0.5], [0.7]])


def uniform_outside(tf):
    made, at = tf.distributions.Uniform(), fed(tf, [-1, 0, 1, 2, np.nan])
    return run(tf, [made.prob(at), made.cdf(at[:-1]), made.range()])


def laplace(tf):
    return _described(tf, tf.distributions.Laplace, {"loc": [0, 1], "scale": [1, 2]}, [[2], [-1]])


def student_t(tf):
    given = {"df": [0.5, 1.5, 5], "loc": [1, 1, 0], "scale": [2, 1, 3]}
    return _described(tf, tf.distributions.StudentT, given, [2, -1, 0.5], dtype=np.float32)


def gamma(tf):
    given = {"concentration": [0.5, 3], "rate": 2}
    return _described(tf, tf.distributions.Gamma, given, [1, 2], {"concentration": 2, "rate": 1})


def exponential(tf):
    return _described(tf, tf.distributions.Exponential, {"rate": [1, 2]}, [1, 2], {"rate": 3})


def beta(tf):
    given = {"concentration1": [0.5, 3], "concentration0": [2, 2]}
    return _described(tf, tf.distributions.Beta, given, [0.2, 0.7], {"concentration1": 4})


def dirichlet(tf):
    kind, other = tf.distributions.Dirichlet, {"concentration": [1, 2, 2]}
    return [
        _described(tf, kind, {"concentration": given}, [0.2, 0.7, 0.1], other)
        for given in ([0.5, 3, 1], [[2, 3, 4]])
    ]


def bernoulli(tf):
    kind = tf.distributions.Bernoulli
    return [
        _described(tf, kind, {"logits": [-1, 0, 2]}, [[0], [1], [0.25]], {"logits": 1}),
        _described(tf, kind, {"probs": [0.2, 0.9]}, [1, 0], {"probs": 0.5}),
    ]


def categorical(tf):
    kind = tf.distributions.Categorical
    return [
        _described(tf, kind, {"logits": [[-1, 0, 2], [0, 1, 1]]}, [2, 1], {"logits": [1, 2, 3]}),
        _described(tf, kind, {"probs": [0.2, 0.8]}, [[1, 0, 0]], {"probs": [0.5, 0.5]}),
    ]


def multinomial(tf):
    kind = tf.distributions.Multinomial
    batch = {"total_count": [4, 5], "probs": [0.2, 0.3, 0.5]}
    return [
        _described(
            tf, kind, {"total_count": 4, "logits": [-1, 0, 1]}, [[1, 0, 3]], dtype=np.float32
        ),
        _described(tf, kind, batch, [[1, 0, 3], [2, 2, 1]], sampled=False),
        run(tf, tf.reduce_sum(kind([4.0, 0, 9], [[0.0, 1]]).sample(2), -1)),
    ]


def dirichlet_multinomial(tf):
    given = {"total_count": 4, "concentration": [[1, 2, 3], [0.5, 1, 1]]}
    return _described(tf, tf.distributions.DirichletMultinomial, given, [1, 0, 3])


def a_policy_with_unknown_batch_size(tf):
    means = tf.placeholder(tf.float32, [None, 2])
    count = tf.placeholder(tf.int32, [])
    made = [tf.distributions.Normal(means, 1.0), tf.distributions.Categorical(means)]
    made.append(tf.contrib.distributions.MultivariateNormalDiag(means, tf.exp(means)))
    found = []
    for x in made:
        action = x.sample(seed=3)
        found += [action, x.sample(1, seed=4), x.log_prob(action), x.entropy()]
    shapes = [str(x.shape) for x in found]
    found += [x.sample(count, seed=2) for x in made] + tf.gradients(found[0], means)
    return [shapes, tf.Session().run(found, {means: [[0, 1], [1, -1], [2, 2]], count: 2})]


def a_subclass_and_its_divergence(tf):
    class Point(tf.distributions.Distribution):
        def __init__(self, at):
            self.at = tf.constant(at)
            super().__init__(tf.float32, tf.distributions.NOT_REPARAMETERIZED, False, True)

        def _sample_n(self, n, seed=None):
            return tf.fill([n], self.at)

        def _prob(self, x):
            return tf.to_float(tf.equal(x, self.at))

    @tf.distributions.RegisterKL(Point, tf.distributions.Normal)
    def divergence(a, b, name=None):
        return -b.log_prob(a.at)

    made = Point(2.0)
    other = tf.distributions.Normal(0.0, 1.0)
    return run(tf, [made.sample([1, 2]), made.log_prob([2.0, 1]), made.kl_divergence(other)])


def no_divergence_is_registered(tf):
    tf.distributions.kl_divergence(tf.distributions.Normal(0.0, 1.0), tf.distributions.Uniform())


def both_logits_and_probs(tf):
    tf.distributions.Categorical([1.0], [1.0])


def validated_scale(tf):
    run(tf, tf.distributions.Normal(0.0, fed(tf, -1.0), validate_args=True).sample())


def validated_probs(tf):
    run(tf, tf.distributions.Categorical(probs=fed(tf, [0.5, 0.6]), validate_args=True).sample())


def validated_value(tf):
    run(tf, tf.distributions.Beta(1.0, 2.0, validate_args=True).prob(fed(tf, 1.5)))


def undefined_mode(tf):
    run(tf, tf.distributions.Gamma(fed(tf, 0.5), 1.0, allow_nan_stats=False).mode())

"""Geweke-type tests: a step from the joint law of parameters and data must preserve it."""

import blackjax
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import special, stats

from jaxlasso.core import gibbs
from jaxlasso.core.chains import Kernel, run_chains
from jaxlasso.core.families import BINOMIAL
from jaxlasso.core.linalg import Regressors
from jaxlasso.core.solver import Problem
from jaxlasso.core.terms import Terms

pytestmark = pytest.mark.usefixtures("float64")

WORLDS, STEPS = 40_000, 15
SIZES = [1, 1, 3]  # a free term, a single column and a block
PENALTY, SHAPE = np.array([0, 1.5, 2.0]), np.array([1, 2.0, 3.0])
X = np.random.default_rng(0).normal(size=(12, 5))


def draw_from_prior(rng, random_penalty):
    penalty = np.tile(PENALTY, (WORLDS, 1))
    if random_penalty:
        penalty *= np.sqrt(rng.gamma(SHAPE, 1 / SHAPE, penalty.shape))
    variance = np.ones_like(penalty)
    variance[:, 1:] = rng.gamma((np.array(SIZES[1:]) + 1) / 2, 2 / penalty[:, 1:] ** 2)
    return rng.normal(0, np.sqrt(np.repeat(variance, SIZES, axis=1))), penalty


def z_scores(make_kernel, simulate, random_penalty, sampler_penalty=PENALTY):
    """Compare features of parameters and data before and after; worlds are independent."""
    rng = np.random.default_rng(1)
    coef, penalty = draw_from_prior(rng, random_penalty)
    response = simulate(rng, coef @ X.T)
    shape = jnp.array(SHAPE) if random_penalty else None
    prior = gibbs.Prior(Terms.of_sizes(SIZES), jnp.array(sampler_penalty), shape, free_variance=1.0)

    def evolve(key, response, coef, penalty):
        kernel = make_kernel(response, prior)
        state = kernel.init(coef, key)
        state = state._replace(penalty=penalty) if random_penalty else state
        keys = jax.random.split(key, STEPS)
        return jax.lax.scan(lambda state, key: kernel.step(key, state), state, keys)[0]

    keys = jax.random.split(jax.random.key(2), WORLDS)
    end = jax.device_get(jax.jit(jax.vmap(evolve))(keys, response, coef, penalty))
    assert (end.position != coef).mean() > 0.95

    def features(coef, penalty):
        fit = np.tanh(coef * ((response - response.mean()) @ X))
        size = np.log(np.abs(coef))
        linked = [penalty[:, 1:], np.log(penalty[:, 1:]) * size[:, 1:3]] if random_penalty else []
        return np.column_stack([np.tanh(coef), size, fit, *linked])

    change = features(end.position, end.penalty) - features(coef, penalty)
    return np.abs(change.mean(axis=0) / stats.sem(change))


def gaussian_kernel(response, prior):
    return gibbs.quadratic_gibbs(gibbs.Quadratic(jnp.array(X.T @ X), response @ X), prior)


def logistic_kernel(response, prior):
    problem = Problem(Regressors.prepare(X), response, jnp.ones(len(X)))
    quadratic = gibbs.expand(BINOMIAL, problem, jnp.full(5, 0.1))
    return gibbs.exact_gibbs(BINOMIAL, problem, quadratic, prior)


def gaussian(rng, predictor):
    return rng.normal(predictor)


def bernoulli(rng, predictor):
    return rng.binomial(1, special.expit(predictor)).astype(float)


@pytest.mark.parametrize("random_penalty", [False, True])
@pytest.mark.parametrize("model", [(gaussian_kernel, gaussian), (logistic_kernel, bernoulli)])
def test_kernel_preserves_the_joint_law(model, random_penalty):
    assert z_scores(*model, random_penalty).max() < 4.5


def test_the_check_notices_a_wrong_prior():
    assert z_scores(gaussian_kernel, gaussian, True, 1.1 * PENALTY).max() > 10


def test_blackjax_runs_our_kernel():
    quadratic = gibbs.Quadratic(jnp.array([[4.0]]), jnp.array([8.0]))
    kernel = gibbs.quadratic_gibbs(quadratic, gibbs.Prior(Terms.of_sizes([1]), jnp.zeros(1)))
    _, (states, _) = blackjax.util.run_inference_algorithm(
        jax.random.key(0), kernel, 5000, initial_position=jnp.zeros(1)
    )
    assert stats.kstest(np.ravel(states.position), stats.norm(2, 0.5).cdf).pvalue > 1e-4


def test_our_runner_runs_a_blackjax_kernel():
    sampler = blackjax.mala(lambda x: -jnp.sum((x - 3) ** 2) / 2, step_size=0.8)
    kernel = Kernel(sampler.init, jax.random.split, sampler.step)
    states, _ = run_chains(kernel, jax.random.key(0), jnp.zeros((3000, 1)), warmup=50, sweeps=2)
    assert states.position.shape == (3000, 2, 1)
    assert stats.kstest(np.asarray(states.position[:, 0, 0]), stats.norm(3).cdf).pvalue > 1e-4

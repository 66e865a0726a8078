"""Geweke-type tests: a step from the joint law of parameters and data must preserve it."""

from dataclasses import replace
from functools import partial

import blackjax
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import special, stats

from jaxlasso.core import gibbs
from jaxlasso.core.chains import Kernel, continue_chain, run_chains
from jaxlasso.core.families import BINOMIAL
from jaxlasso.core.hamiltonian_gibbs import hamiltonian_gibbs
from jaxlasso.core.linalg import Regressors
from jaxlasso.core.linear_gibbs import Reduced, linear_gibbs, wide_linear_gibbs
from jaxlasso.core.solver import Problem
from jaxlasso.core.terms import Terms

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("float64")]

WORLDS, STEPS = 40_000, 15
SIZES = [1, 1, 3]  # a free term, a single column and a block
PENALTY, SHAPE = np.array([0, 1.5, 2.0]), np.array([1, 2.0, 3.0])
X = np.random.default_rng(0).normal(size=(12, 5))


def draw_from_prior(rng, prior):
    penalty = np.tile(prior.centre, (WORLDS, 1))
    if prior.shape is not None:
        penalty *= np.sqrt(rng.gamma(prior.shape, 1 / prior.shape, penalty.shape))
    if prior.random_rate:
        penalty /= np.sqrt(rng.exponential(size=(WORLDS, 1)))
    rate = np.where(prior.penalty > 0, penalty, 1) ** 2 / 2
    variance = np.where(prior.penalty > 0, rng.gamma((np.array(SIZES) + 1) / 2, 1 / rate), 1)
    return rng.normal(0, np.sqrt(np.repeat(variance, SIZES, axis=1))), penalty


def z_scores(make_kernel, simulate, prior, distortion=1.0):
    """Compare features of parameters and data before and after; worlds are independent."""
    rng = np.random.default_rng(1)
    coef, penalty = draw_from_prior(rng, prior)
    known = {"position": coef, "penalty": penalty}
    response, matrix = simulate(rng, known)
    prior = replace(prior, penalty=distortion * jnp.array(prior.penalty))

    def evolve(key, response, known):
        kernel = make_kernel(response, prior)
        state = kernel.init(known["position"], key)._replace(**known)
        states, _ = continue_chain(kernel, state, kernel.draw_noise(key, STEPS))
        return {name: getattr(states, name)[-1] for name in known}

    keys = jax.random.split(jax.random.key(2, impl="philox4x32"), WORLDS)
    end = jax.device_get(jax.jit(jax.vmap(evolve))(keys, response, known))
    assert (end["position"] != known["position"]).mean() > 0.95

    def features(position, penalty, noise_variance=None):
        size = np.log(np.abs(position))
        scales = (
            [] if prior.shape is None else list(np.log(penalty[:, np.asarray(prior.centre) > 0].T))
        )
        scales += [] if noise_variance is None else [np.log(noise_variance)]
        linked = [
            scale[:, None] * np.c_[np.ones(WORLDS), size, np.transpose(scales)] for scale in scales
        ]
        fit = np.tanh(position * ((response - response.mean()) @ matrix))
        return np.column_stack([np.tanh(position), size, fit, *linked])

    change = features(**end) - features(**known)
    return np.abs(change.mean(axis=0) / stats.sem(change))


def quadratic_kernel(response, prior):
    return gibbs.quadratic_gibbs(gibbs.Quadratic(jnp.array(X.T @ X), response @ X), prior)


def logistic_kernel(kernel, response, prior, **options):
    problem = Problem(Regressors.prepare(X), response, jnp.ones(len(X)))
    return kernel(
        BINOMIAL, problem, gibbs.expand(BINOMIAL, problem, jnp.full(5, 0.1)), prior, **options
    )


def linear_kernel(kernel, x, response, prior, **options):
    # Six more rows with a sum of squares of 4 turn the prior 1 / σ² into the one simulated.
    return kernel(Reduced(jnp.array(x), response, 4.0, jnp.array(len(x) + 6.0), **options), prior)


def unit_noise(rng, known):
    return rng.normal(known["position"] @ X.T), X


def unknown_noise(x, rng, known):
    known["noise_variance"] = 4 / rng.chisquare(6, WORLDS)
    spread = np.sqrt(known["noise_variance"])[:, None]
    known["position"] = spread * known["position"]
    return rng.normal(known["position"] @ x.T, spread), x


def bernoulli(rng, known):
    return rng.binomial(1, special.expit(known["position"] @ X.T)).astype(float), X


MODELS = {
    "quadratic": (quadratic_kernel, unit_noise),
    "metropolis": (partial(logistic_kernel, gibbs.exact_gibbs), bernoulli),
    "hamiltonian": (
        partial(logistic_kernel, hamiltonian_gibbs, num_integration_steps=2),
        bernoulli,
    ),
    "linear": (
        partial(linear_kernel, linear_gibbs, X, anchor=jnp.arange(5.0)),
        partial(unknown_noise, X),
    ),
    "wide": (partial(linear_kernel, wide_linear_gibbs, X[:3]), partial(unknown_noise, X[:3])),
}


def prior(kind):
    terms = Terms.of_sizes(SIZES)
    if kind == "shared":
        return gibbs.Prior(terms, np.array([0, 1.5, 1.5]), 2.0, free_variance=1.0, shared=True)
    shape = None if kind == "fixed" else SHAPE
    return gibbs.Prior(terms, PENALTY, shape, free_variance=1.0, random_rate=kind == "random rate")


@pytest.mark.parametrize("kind", ["fixed", "shared", "adaptive"])
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.optimised
def test_kernel_preserves_the_joint_law(model, kind):
    assert z_scores(*MODELS[model], prior(kind)).max() < 4.5


@pytest.mark.optimised
def test_a_random_rate_preserves_the_joint_law():
    assert z_scores(*MODELS["wide"], prior("random rate")).max() < 4.5


@pytest.mark.parametrize("model", ["quadratic", "wide"])
@pytest.mark.optimised
def test_the_check_notices_a_wrong_prior(model):
    assert z_scores(*MODELS[model], prior("adaptive"), distortion=1.1).max() > 10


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

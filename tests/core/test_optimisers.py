"""The proximal steps as Optax optimisers: any pytree, and any differentiable loss."""

import runpy
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from sklearn.linear_model import Lasso

from jaxlasso import core

EXAMPLES = Path(__file__).parents[2] / "examples"
rng = np.random.default_rng(0)
X = rng.normal(size=(100, 6))
Y = 1 + X[:, 0] - X[:, 1] / 2 + rng.standard_t(3, 100)
COUNTS = rng.poisson(np.exp(3 + X[:, 0] / 2))
START = {"bias": np.zeros(()), "layer": [np.full((2, 3), 0.1)]}
PENALTY = {"bias": 0.0, "layer": 0.1}


def predict(params):
    return params["bias"] + X @ params["layer"][0].ravel()


LOSSES = {
    "Huber": lambda params: optax.huber_loss(predict(params), Y).mean(),
    "Poisson": lambda params: jnp.mean(jnp.exp(predict(params)) - COUNTS * predict(params)),
    "Cauchy, not convex": lambda params: jnp.log1p((predict(params) - Y) ** 2).mean(),
    "steep": lambda params: 1e9 * optax.l2_loss(predict(params), Y).mean(),
    "far away": lambda params: optax.l2_loss(predict(params), 1e4 * Y).mean(),
}


def minimise(optimiser, loss, params, steps=300):
    def step(carry, _):
        updates, state = optimiser.update(jax.grad(loss)(carry[0]), carry[1], carry[0])
        return (optax.apply_updates(carry[0], updates), state), None

    return jax.lax.scan(step, (params, optimiser.init(params)), length=steps)[0][0]


@pytest.mark.usefixtures("float64")
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("make", [core.prox_newton, core.prox_gradient])
def test_a_pytree_reaches_its_optimality_conditions(make, loss):
    params = minimise(make(penalty=PENALTY), LOSSES[loss], START)
    gradient = jax.grad(LOSSES[loss])(params)
    slopes, of_slopes = np.asarray(params["layer"][0]), np.asarray(gradient["layer"][0])
    assert gradient["bias"] == pytest.approx(0, abs=1e-5)
    assert slopes.any()
    np.testing.assert_allclose(of_slopes[slopes != 0], -0.1 * np.sign(slopes[slopes != 0]), 1e-4)
    assert (abs(of_slopes[slopes == 0]) <= 0.1).all()


@pytest.mark.usefixtures("float64")
@pytest.mark.parametrize("make", [core.prox_newton, core.prox_gradient])
def test_a_step_chains_with_optaxs_own(make):
    """Weight decay before it makes an elastic net, whose solution here has a closed form."""
    target = jnp.array([3.0, 4.0, 0.5])
    steps = optax.chain(
        optax.add_decayed_weights(1.0), make(core.Terms.of_sizes([2, 1]), penalty=1)
    )
    found = minimise(steps, lambda coef: optax.l2_loss(coef, target).sum(), jnp.ones(3))
    np.testing.assert_allclose(found, [1.2, 1.6, 0], rtol=1e-8)


def test_the_optax_example_matches_scikit_learn():
    example = runpy.run_path(str(EXAMPLES / "optax_lasso.py"))
    peer = Lasso(0.2, tol=1e-8).fit(example["x"], example["y"])
    np.testing.assert_allclose(example["params"]["slopes"], peer.coef_, rtol=1e-4)
    assert not peer.coef_[2:].any()


def test_the_gibbs_example_spreads_as_least_squares_does():
    example = runpy.run_path(str(EXAMPLES / "gibbs_conditionals.py"))
    means, std_error = np.asarray(example["means"]), 200**-0.5
    fit = np.linalg.lstsq(example["x"], example["y"])[0]
    # The prior moves a large coefficient by λ / n.
    np.testing.assert_allclose(means.mean(0)[:2], fit[:2] - np.sign(fit[:2]) * 3 / 200, atol=0.03)
    np.testing.assert_allclose(means.std(0)[:2], std_error, rtol=0.3)

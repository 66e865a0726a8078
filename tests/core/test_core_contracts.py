"""What a JAX user expects of the core: right gradients, pytrees that jit, and checked shapes."""

import importlib
import inspect
import pkgutil
import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxlasso import core
from jaxlasso.core import gibbs, solver
from jaxlasso.core.families import BINOMIAL, GAUSSIAN
from jaxlasso.core.linalg import Regressors
from jaxlasso.core.losses import LOSSES
from jaxlasso.core.prior import Prior
from jaxlasso.core.terms import Terms
from jaxlasso.core.weighting import arm_means

pytestmark = pytest.mark.usefixtures("float64")


def problem():
    rng = np.random.default_rng(0)
    regressors = Regressors.prepare(rng.normal(size=(30, 3)))
    return solver.Problem(regressors, rng.integers(2, size=30) * 1.0, rng.random(30), 0.5)


@pytest.mark.parametrize("family", [GAUSSIAN, BINOMIAL])
@pytest.mark.parametrize("size", [0.0, 1.0, 500.0])
def test_automatic_derivatives_are_the_written_ones(family, size):
    arguments = family, problem(), size * jnp.array([1.0, -2.0, 0.5])
    np.testing.assert_allclose(jax.grad(solver.loss, 2)(*arguments), solver.gradient(*arguments))
    np.testing.assert_allclose(jax.hessian(solver.loss, 2)(*arguments), solver.hessian(*arguments))


def test_a_term_of_zeros_has_a_subgradient():
    terms = Terms.of_sizes([2, 2])
    slope = jax.grad(lambda coef: terms.norms(coef).sum())(jnp.array([0.0, 0.0, 3.0, 4.0]))
    np.testing.assert_allclose(slope, [0, 0, 0.6, 0.8])


@pytest.mark.parametrize("shared", [False, True])
def test_a_prior_passes_through_jit(shared):
    def sweep(prior):
        kernel = gibbs.quadratic_gibbs(gibbs.Quadratic(jnp.eye(3), jnp.ones(3)), prior)
        return kernel.step(jax.random.key(0), kernel.init(jnp.ones(3)))[0].position

    prior = Prior(Terms.of_sizes([1, 2]), jnp.array([0.0, 2.0]), jnp.array(1.0), shared=shared)
    np.testing.assert_allclose(jax.jit(sweep)(prior), sweep(prior), rtol=1e-5)


def test_a_wrong_shape_is_an_error():
    data, terms = problem(), Terms.of_sizes([1, 2])
    right = {"problem": data, "terms": terms, "penalties": np.ones((1, 2)), "start": np.zeros(3)}
    for name, wrong in [
        ("penalties", {"penalties": np.ones(2)}),
        ("penalties", {"penalties": np.ones((1, 3))}),
        ("terms", {"terms": Terms.of_sizes([1, 1])}),
        ("response", {"problem": data._replace(response=data.response[:, None])}),
        ("weights", {"problem": data._replace(weights=np.ones(1))}),
    ]:
        with pytest.raises(ValueError, match=f"`{name}.*` has shape"):
            solver.solve_path(BINOMIAL, **right | wrong)
    with pytest.raises(ValueError, match=r"`prior\.penalty` has shape \(3,\)"):
        gibbs.quadratic_gibbs(gibbs.Quadratic(np.eye(3), np.ones(3)), Prior(terms, np.ones(3)))
    with pytest.raises(ValueError, match=r"`fitted` has shape \(30, 2\)"):
        arm_means(data.weights, data.response, np.zeros(30), np.ones(30), np.ones((30, 2)))


@pytest.mark.parametrize("name", core.__all__)
def test_every_export_documents_its_parameters_and_has_an_example(name):
    export = getattr(core, name)
    if callable(export):
        assert ">>>" in export.__doc__
        parameters = inspect.signature(export).parameters
        assert [p for p in parameters if not re.search(rf"\b{p}\b", export.__doc__)] == []
    else:
        assert export is core.conditionals or export in LOSSES.values()


def test_no_export_hides_a_module():
    for module in pkgutil.iter_modules(core.__path__):
        assert importlib.import_module(f"jaxlasso.core.{module.name}") is getattr(core, module.name)

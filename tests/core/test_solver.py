"""The solver against its optimality conditions, worked out in NumPy, and against scikit-learn."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.linear_model import Lasso

from jaxlasso.core.elimination import solve_active
from jaxlasso.core.families import BINOMIAL, GAUSSIAN
from jaxlasso.core.linalg import Regressors
from jaxlasso.core.proximal_newton import proximal_newton
from jaxlasso.core.solver import Problem, solve_path
from jaxlasso.core.terms import Terms

ROWS, COLUMNS = 80, 12
SINGLES, BLOCKS = [1] * COLUMNS, [1, 1, 4, 1, 2, 3]


def violation(x, y, weights, ridge, sizes, penalty, coef, binary=True):
    fitted = expit(x @ coef) if binary else x @ coef
    gradient = x.T @ (weights * (fitted - y)) + ridge * coef
    edges, worst = np.cumsum(sizes)[:-1], 0
    for g, b, bound in zip(np.split(gradient, edges), np.split(coef, edges), penalty, strict=True):
        if b.any():  # so a term that is nearly, but not exactly, zero is held to equality
            worst = max(worst, np.linalg.norm(g + bound * b / np.linalg.norm(b)))
        else:
            worst = max(worst, np.linalg.norm(g) - bound)
    return worst / weights.sum()


def simulate(rng, correlation=0.3, signal=1.0):
    own, shared = rng.normal(size=(ROWS, COLUMNS)), rng.normal(size=(ROWS, 1))
    x = np.sqrt(1 - correlation) * own + np.sqrt(correlation) * shared
    x[:, 0] = 1
    return x, signal * x[:, :4] @ rng.normal(size=4) + rng.logistic(size=ROWS)


def solve(family, x, y, weights, sizes, penalties, ridge=0.0, **options):
    with jax.enable_x64(True):
        problem = Problem(Regressors.prepare(x), y, weights, ridge)
        start = np.zeros(x.shape[1])
        solution = solve_path(family, problem, Terms.of_sizes(sizes), penalties, start, **options)
        return jax.device_get(solution)


@pytest.mark.parametrize("sizes", [SINGLES, BLOCKS])
@pytest.mark.parametrize("binary", [True, False])
@settings(max_examples=150)
@given(
    seed=st.integers(0, 2**32),
    correlation=st.sampled_from([0, 0.5, 0.99, 0.9999]),
    signal=st.sampled_from([0, 1, 30]),
    oddity=st.sampled_from(["none", "rare level", "outlier", "duplicate"]),
)
def test_every_solution_meets_its_kkt_conditions(sizes, binary, seed, correlation, signal, oddity):
    rng = np.random.default_rng(seed)
    x, y = simulate(rng, correlation, signal)
    y = (y > 0).astype(float) if binary else y
    if oddity == "rare level":
        x[:, 6] = np.where(np.arange(ROWS) < 2, 6, -0.16)
    elif oddity == "outlier":
        x[0, 1] = 50
    elif oddity == "duplicate":
        x[:, 6] = x[:, 1]
    weights = rng.multinomial(ROWS, np.ones(ROWS) / ROWS).astype(float)
    penalties = 10 ** rng.uniform(-4, 2, (3, len(sizes)))
    penalties[:, 0] = 0
    penalties[rng.random(penalties.shape) < 0.1] = np.inf

    solution = solve(BINOMIAL if binary else GAUSSIAN, x, y, weights, sizes, penalties, 1e-9)
    assert solution.converged.all()
    for penalty, coef in zip(penalties, solution.coef, strict=True):
        assert violation(x, y, weights, 1e-9, sizes, penalty, coef, binary) < 1.1e-9
        assert not coef[np.repeat(np.isinf(penalty), sizes)].any()


def test_weighted_lasso_matches_scikit_learn():
    rng = np.random.default_rng(0)
    (x, y), weights = simulate(rng), rng.dirichlet(np.ones(ROWS))
    alphas = np.array([0.5, 0.1, 0.01])
    solution = solve(GAUSSIAN, x, y, weights, SINGLES, np.outer(alphas, np.arange(COLUMNS) > 0))
    for alpha, coef in zip(alphas, solution.coef, strict=True):
        peer = Lasso(alpha, tol=1e-14).fit(x[:, 1:], y, sample_weight=weights)
        np.testing.assert_allclose(coef, np.r_[peer.intercept_, peer.coef_], atol=1e-7)
        np.testing.assert_array_equal(coef[1:] == 0, peer.coef_ == 0)


def test_integer_weights_equal_repeated_rows():
    rng = np.random.default_rng(1)
    x, y = simulate(rng)
    y, counts, penalty = (y > 0) * 1.0, rng.integers(0, 4, ROWS), np.full((3, len(BLOCKS)), 4.0)
    weighted = solve(BINOMIAL, x, y, counts * 1.0, BLOCKS, penalty)
    rows = np.repeat(np.arange(ROWS), counts)
    repeated = solve(BINOMIAL, x[rows], y[rows], np.ones(len(rows)), BLOCKS, penalty)
    np.testing.assert_allclose(weighted.coef, repeated.coef, atol=1e-7)


def test_running_out_of_steps_is_reported():
    x, y = simulate(np.random.default_rng(2))
    penalties = np.zeros((1, COLUMNS))
    solution = solve(
        BINOMIAL, x, (y > 0) * 1.0, np.ones(ROWS), SINGLES, penalties, max_iterations=2
    )
    assert not solution.converged.any()


@pytest.mark.usefixtures("float64")
def test_an_optax_loop_finds_the_group_soft_threshold():
    target, penalty = jnp.array([3.0, 4.0, 0.5, -2.0]), jnp.array([1.0, 1.0, 0.5])
    optimiser = proximal_newton(Terms.of_sizes([2, 1, 1]))
    params, update = jnp.ones(4), jax.jit(optimiser.update)
    state = optimiser.init(params)
    for _ in range(20):
        updates, state = update(2 * (params - target), state, params, penalty=2 * penalty)
        params = optax.apply_updates(params, updates)
    np.testing.assert_allclose(params, [2.4, 3.2, 0, -1.5], rtol=1e-10)


@pytest.mark.usefixtures("float64")
@pytest.mark.parametrize("rows", [30, 2560])  # the second is summed in blocks
def test_every_route_to_the_gram_matrix_agrees(rows):
    rng = np.random.default_rng(3)
    x, weights = rng.normal(size=(rows, 5)), rng.random((4, rows))
    prepared = Regressors.prepare(x)
    for regressors in (prepared, Regressors(x)):
        expected = np.einsum("bn,ni,nj->bij", weights, x, x)
        np.testing.assert_allclose(jax.vmap(regressors.gram)(weights), expected)
        leading = replace(regressors, omitted=1)
        np.testing.assert_allclose(leading.gram(weights[0]), expected[0, :-1, :-1])
        np.testing.assert_allclose(leading.predict(np.ones(4)), x[:, :-1].sum(axis=1))


@pytest.mark.usefixtures("float64")
@pytest.mark.parametrize("count", [5, 64])  # by LAPACK, and by elimination
def test_a_batch_of_solves_keeps_to_each_active_set(count):
    rng = np.random.default_rng(4)
    roots, vectors = rng.normal(size=(count, 20, 9)), rng.normal(size=(count, 9))
    matrices, active = roots.mT @ roots, rng.random((count, 9)) < np.linspace(0, 1, 9)
    active[0], active[1, -1], matrices[1, -1, -1] = False, True, -1
    found = np.asarray(jax.jit(jax.vmap(solve_active))(matrices, vectors, active))
    assert np.isnan(found[1]).any()  # indefinite
    for member in (0, *range(2, count)):
        own, expected = active[member], np.zeros(9)
        expected[own] = np.linalg.solve(matrices[member][np.ix_(own, own)], vectors[member, own])
        np.testing.assert_allclose(found[member], expected, rtol=1e-10)

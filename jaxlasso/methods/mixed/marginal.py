"""A step in the fixed effects and the curve that takes the subjects' draws along.

EM holds the draws still, so it crawls wherever they can mimic a fixed effect, as levels mimic a
trend when subjects are seen at different ages. Moving each draw as its posterior would move is an
EM step in other coordinates, whose curvature is the marginal information.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxlasso.core.linalg import inverse_root, solve_within, times
from jaxlasso.methods.mixed import conditional
from jaxlasso.methods.mixed.curve_step import REFIT_RIDGE, binned_sums
from jaxlasso.methods.mixed.form import Form, differentiate, parts, squares
from jaxlasso.methods.mixed.state import ModelData, State

# The largest atoms are the broad ones, which a subject's parameters can mimic.
STEPPED_ATOMS = 16
STEP_LENGTHS = (0.0, 1.0, 0.3, 0.05, 0.005)


class Marginal(NamedTuple):
    """The model linearised in the flat coefficients, and then in some atoms."""

    information: Array
    sensitivity: Array  # (subjects, random, unknowns): minus each conditional mean's slope


def largest_atoms(
    data: ModelData, state: State, count: int, penalised: Array | bool = True
) -> Array:
    """Tabulate the free atoms and the largest others in use; the spare rows are zero."""
    if state.shape is None or data.atoms is None:
        return jnp.zeros((0, 0))
    size = jnp.where(data.atoms.rule.factor == 0, 1e30, penalised * abs(state.shape.selected.coef))
    sizes, rows = jax.lax.top_k(size.astype(jnp.float32), min(count, len(size)))
    return data.atoms.table[rows] * (sizes > 0)[:, None]


def marginal(form: Form, data: ModelData, weights: Array, state: State, atoms: Array) -> Marginal:
    """Linearise at the subjects' means, and integrate their parameters out."""
    panel, law, point = data.panel, state.law(data), state.complete(data, state.statistics.mean)
    slopes, _ = differentiate(form, panel, state.curve, point, slice(None))
    column, owner = data.population.active
    regressors = slopes[owner] * panel.to_blocks(data.population.design).T[column, None]
    if (curve := state.curve) is not None:
        _, b, c = parts(form, panel, point)
        waves = jax.vmap(lambda atom: b * curve._replace(values=atom).at(c, form.periodic))(atoms)
        regressors = jnp.concatenate([regressors, waves])

    own = slopes[: form.random]
    root = conditional.posterior_root(law, panel.products(own, own))
    explained = root @ panel.products(own, regressors) / law.noise_variance
    shares = jnp.sqrt(panel.present * panel.to_blocks(weights)[None] / law.noise_variance)
    weighted = (regressors * shares[None]).reshape(len(regressors), -1)
    missing = jnp.tensordot(explained * weights[:, None, None], explained, ((0, 1), (0, 1)))
    return Marginal(jnp.inner(weighted, weighted) - missing, root.mT @ explained)


def marginal_step(
    form: Form, data: ModelData, weights: Array, state: State, gain: Array, atoms: Array
) -> State:
    """Take ``gain`` times the best of a few lengths of the Gauss-Newton step."""
    information, sensitivity = marginal(form, data, weights, state, atoms)
    score, slopes = _scores(form, data, weights, state, atoms)
    score -= jnp.tensordot(slopes * weights[:, None], sensitivity, 2)

    column, owner = data.population.active
    centred = ~jnp.isnan(data.population.anchor)
    held = jnp.append((column == 0) & centred[owner], jnp.zeros(len(atoms), bool))
    # A resample may lose a level, and a flat curve says nothing of a shift.
    free = ~held & (jnp.diagonal(information) > 0)
    information += jnp.diag(1e-10 * jnp.diagonal(information))
    if state.shape is not None:
        ridge = REFIT_RIDGE * weights.sum() / (atoms.shape[1] * state.noise_variance)
        information = information.at[len(owner) :, len(owner) :].add(ridge * atoms @ atoms.T)
    step = jnp.nan_to_num(solve_within(information, score, free))

    change = jnp.zeros_like(state.coef).at[column, owner].set(step[: len(owner)])
    lag = sensitivity @ step
    shift = data.population.design @ change[:, : form.random] - lag
    # Shift the population mean with the draws, so that the centring step can undo it.
    change = change.at[0, : form.random].add(-weights @ lag / weights.sum())
    move = partial(_move, state, change, shift, step[len(owner) :] @ atoms)
    lengths = jnp.array(STEP_LENGTHS)
    energies = jax.vmap(lambda length: _energy(form, data, weights, move(length)))(lengths)
    return move(gain * lengths[jnp.argmin(jnp.nan_to_num(energies, nan=jnp.inf))])


def _scores(
    form: Form, data: ModelData, weights: Array, state: State, atoms: Array
) -> tuple[Array, Array]:
    """Average the log density's slopes over the draws: in the unknowns, and in the draws."""
    law, draws = state.law(data), jax.vmap(partial(state.complete, data))(state.draws)

    def gradient(parameters: Array) -> Array:
        slopes, residuals = differentiate(form, data.panel, state.curve, parameters, slice(None))
        return data.panel.products(slopes, residuals[None])[..., 0] / law.noise_variance

    gradients, (column, owner) = jax.vmap(gradient)(draws).mean(axis=0), data.population.active
    score = ((data.population.design.T * weights[None]) @ gradients)[column, owner]
    if state.curve is not None:
        squared, cross = binned_sums(form, data.panel, state.curve, draws, weights)
        residual = cross - squared * state.curve.values
        score = jnp.append(score, atoms @ residual / law.noise_variance)
    prior = times(law.precision[None], state.draws.mean(axis=0) - law.mean)
    return score, gradients[:, : form.random] - prior


def _move(state: State, change: Array, shift: Array, curve_change: Array, length: Array) -> State:
    shape = state.shape
    if shape is not None:
        curve = shape.curve._replace(values=shape.curve.values + length * curve_change)
        sums = shape.sums.at[1].add(shape.sums[0] * length * curve_change)
        shape = shape._replace(curve=curve, sums=sums)
    return state._replace(
        coef=state.coef + length * change,
        shape=shape,
        draws=state.draws + length * shift[None],
        statistics=state.statistics._replace(mean=state.statistics.mean + length * shift),
    )


def _energy(form: Form, data: ModelData, weights: Array, state: State) -> Array:
    law, whitener = state.law(data), inverse_root(state.covariance)

    def of_draw(random: Array) -> Array:
        sums = squares(form, data.panel, state.curve, state.complete(data, random))
        return weights @ conditional.energy(law, whitener, random, sums)

    return jax.vmap(of_draw)(state.draws).sum()

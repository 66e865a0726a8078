"""What a fit works on, and what one iteration hands to the next."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxlasso.core.linalg import AnyArray
from jaxlasso.methods.mixed.conditional import Distributions
from jaxlasso.methods.mixed.curve_step import Atoms
from jaxlasso.methods.mixed.form import Curve, Form
from jaxlasso.methods.mixed.panel import Panel
from jaxlasso.methods.mixed.population import Population, Statistics
from jaxlasso.methods.mixed.selection import Selected


class Method(NamedTuple):
    """The settings that are static under jit."""

    form: Form
    exact: bool  # whether each subject's posterior is normal
    capacity: int  # the atoms that the lasso works on at once


class ModelData(NamedTuple):
    """What stays the same throughout a fit."""

    panel: Panel
    population: Population
    atoms: Atoms | None


class Shape(NamedTuple):
    """The curve, and what it was fitted from."""

    curve: Curve
    sums: AnyArray
    selected: Selected


class State(NamedTuple):
    """All that one iteration hands to the next."""

    coef: AnyArray  # (design columns, parameters)
    covariance: AnyArray
    noise_variance: AnyArray
    shape: Shape | None
    statistics: Statistics
    draws: AnyArray  # (chains, subjects, random)
    step_size: AnyArray  # per subject

    @property
    def curve(self) -> Curve | None:
        """The curve, if the model has one."""
        return self.shape and self.shape.curve

    def law(self, data: ModelData) -> Distributions:
        """Give the subjects' prior, and the noise."""
        mean = data.population.design @ self.coef[:, : len(self.covariance)]
        return Distributions(mean, self.covariance, self.noise_variance)

    def complete(self, data: ModelData, random: Array) -> Array:
        """Append the parameters that have no random effect."""
        return jnp.hstack([random, data.population.design @ self.coef[:, random.shape[1] :]])

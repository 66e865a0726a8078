"""Running a method's replicate: once on the whole sample, then under random row weights."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxlasso.arrays import Flags, Floats, Ints
from jaxlasso.core import Regressors, bayesian_bootstrap
from jaxlasso.core.batching import chunk_size, compile_aside
from jaxlasso.core.devices import chunks_at_once
from jaxlasso.core.programs import Program
from jaxlasso.core.resampling import RaoWu, Resampler, Scheme, Statistic
from jaxlasso.methods.causal.effect import PropensityFit, RowPredictions, fit_rows, means
from jaxlasso.methods.causal.linearised import for_replicates, row_influence
from jaxlasso.methods.causal.study import Study
from jaxlasso.methods.draws import Draws

# If a chunk of copies would have more cells, the whole sample gets a program of its own.
MOST_COPIED_CELLS = 2**23
# Draws of so many cells in all repay that program, and can then be in single precision, unless
# the columns are so collinear that its ridge would be felt.
ROUNDED_CELLS, ROUNDED_COLLINEARITY = 2**28, 1000


class Drawn(NamedTuple):
    """Each replicate's results."""

    means: Floats  # (replicates, results, groups, 2)
    kept: Flags  # (replicates, terms)
    controls: Floats  # the leading results' linear parts, less their expectation


class Cumulants(NamedTuple):
    """The exact second and third cumulants of the control variates, once flattened."""

    second: Floats
    third: Floats


class CausalFit(NamedTuple):
    """A method's findings, in the study's standardised units."""

    model: PropensityFit  # of the whole sample
    logit: Floats
    draw: Callable[[int], Drawn]  # gives the first so many replicates
    cumulants: list[Cumulants] | None = None  # for each result that has control variates
    means: Floats | None = None  # the estimates, if not the mean of the replicates
    dirichlet: bool = True  # whether the replicates' weights were Dirichlet draws, or counts
    chains: tuple[Ints, Floats] | None = None  # columns; (chain, sweep, column) draws

    def unpadded(self, rows: int, columns: int, terms: int) -> CausalFit:
        """Keep what concerns the first ``rows``, ``columns`` and ``terms``."""
        model = self.model
        assert model.strengths is not None
        model = model._replace(
            coef=model.coef[:columns],
            penalty=model.penalty[:terms],
            kept=model.kept[:terms],
            strengths=model.strengths[:terms],
        )
        return self._replace(model=model, logit=self.logit[:rows])

    def with_index_expanded(self, slopes: Floats) -> CausalFit:
        """Fold the index's coefficient, which comes last, into those of its members."""
        coef, chains = self.model.coef, self.chains
        model = self.model._replace(coef=coef[: len(slopes)] + coef[len(slopes)] * slopes)
        if chains is not None and len(slopes) in chains[0]:
            columns, positions = chains
            others = columns < len(slopes)
            through_index = positions[..., ~others] * slopes[columns[others]]
            chains = columns[others], positions[..., others] + through_index
        return self._replace(model=model, chains=chains)


class Refitting:
    """A method that is fitted to the whole sample, and then redone in each draw if ``refit``.

    The draws use its ``regressors``, which may be the study's in single precision.
    """

    def __init__(
        self, study: Study, replicate: Statistic, scheme: Scheme, draws: Draws, refit: bool = True
    ) -> None:
        self.study, self.draws, self.refit = study, draws, refit
        self.resampler = study.resampler(_WithControls(replicate), scheme)
        self.regressors = _in_best_precision(study, draws.size) if refit else study.with_treatment

    def in_draws(self, study: Study) -> Study:
        """Put a study in the draws' precision. One that is not rounded is left as it is."""
        return replace(study, with_treatment=self.regressors) if self.regressors.rounds else study

    def whole_sample(self) -> tuple[Floats, PropensityFit]:
        """Fit the sample itself, and refuse to go on if that fails."""
        study, key, resampler = self.study.for_whole_sample(), self.draws.key, self.resampler
        copied = resampler.chunk * study.with_treatment.matrix.size
        shares_program = copied <= MOST_COPIED_CELLS and not self.regressors.rounds
        chunk = resampler.chunk if shares_program else 1
        of_draws = partial(resampler.compile, self.in_draws(study), key)
        with compile_aside(of_draws) if self.refit else nullcontext():
            estimates, (model, _) = resampler._replace(chunk=chunk).original(study, key)
        if not model.converged:
            raise ValueError(
                "The models did not converge on this sample. Remove covariates that nearly repeat "
                "others, or that nearly determine the treatment."
            )
        return estimates, model

    def around(
        self, model: PropensityFit, logit: Floats, *, dirichlet: bool = True, strictness: float = 1
    ) -> CausalFit:
        """Prepare the draws, given the whole sample's ``model``.

        The ``strictness`` divides their solver's tolerance.
        """
        shared = model._replace(wamd=None)  # so that the selecting methods share two programs
        study, cumulants = for_replicates(self.study, shared, strictness), None
        if self.draws.controlled and study.screen is None:
            study = replace(study, influence=row_influence(study, shared))
            cumulants = [_cumulants(study, own, dirichlet) for own in np.asarray(study.influence)]
        stream = _Stream(self.resampler, self.in_draws(study), self.draws)
        return CausalFit(model, logit, stream.first, cumulants, dirichlet=dirichlet)


def _in_best_precision(study: Study, draws: int) -> Regressors:
    regressors = study.with_treatment
    large = study.screen is None and draws * regressors.matrix.size > ROUNDED_CELLS
    if not large or study.sample.has_published_replicates:
        return regressors
    return regressors.rounded() if study.collinearity < ROUNDED_COLLINEARITY else regressors


def reweighted(
    draws: Draws, study: Study, logit: Floats, model: PropensityFit, kept: Array
) -> Callable[[int], Drawn]:
    """Hold the whole sample's models fixed, and draw only the rows' weights."""
    scheme = study.sample.survey or bayesian_bootstrap
    chunk = chunk_size(study.rows * study.outcome.footprint, 1)
    resampler = Resampler(_reweight, scheme, study.rows, chunk)
    fixed = _fixed_rows(study, logit, model)

    def draw(count: int) -> Drawn:
        found = resampler.run((study, fixed), draws.key, count, draws.progress).estimates
        return Drawn(found, np.broadcast_to(kept, (count, len(kept))), np.zeros_like(found))

    return draw


@dataclass(frozen=True)
class _WithControls:
    replicate: Statistic

    def __call__(self, study: Study, resampled: Array, key: Array) -> tuple[Array, Any]:
        estimates, model = self.replicate(study, resampled, key)
        return estimates, (model, jnp.inner(resampled, study.influence))


class _Stream:
    """Replicates that are made as they are asked for, in rounds that keep the machine busy."""

    def __init__(self, resampler: Resampler, study: Study, draws: Draws) -> None:
        self.resampler, self.study, self.draws, self.rounds = resampler, study, draws, list[Drawn]()

    def first(self, count: int) -> Drawn:
        """Give the first ``count`` replicates, whatever more the last round made."""
        made = sum(len(part.means) for part in self.rounds)
        if count > made:
            more = count - made + (made - count) % (self.resampler.chunk * chunks_at_once())
            key, progress = self.draws.key, self.draws.progress
            found, details = self.resampler.run(self.study, key, more, progress, _retained, made)
            self.rounds.append(Drawn(found, *details))
        return Drawn(*(np.concatenate(parts)[:count] for parts in zip(*self.rounds, strict=True)))


def _retained(details: tuple[PropensityFit, Array]) -> tuple[Array, Array]:
    return details[0].kept, details[1]


def _cumulants(study: Study, influence: Floats, dirichlet: bool) -> Cumulants:
    """Find the cumulants of the rows' influence, once summed under the scheme's weights."""
    terms, survey = influence.reshape(-1, study.rows), study.sample.survey
    if isinstance(survey, RaoWu):
        terms = survey.by_cluster(terms)
    if survey is not None or not dirichlet:  # their intervals are symmetric
        return Cumulants(terms @ terms.T, np.zeros(3 * [len(terms)]))
    rows, third = study.rows, np.array([(terms * row) @ terms.T for row in terms])
    shrinkage = rows / (rows + 1)  # a Dirichlet weight is an exponential over their mean
    return Cumulants(shrinkage * terms @ terms.T, shrinkage * rows / (rows + 2) * 2 * third)


@Program
def _fixed_rows(study: Study, logit: Array, model: PropensityFit) -> RowPredictions:
    return fit_rows(study, study.sample.weights, logit, model)


def _reweight(
    fixed: tuple[Study, RowPredictions], resampled: Array, key: Array
) -> tuple[Array, None]:
    study, rows = fixed
    return means(study, study.sample.weigh(resampled), rows), None

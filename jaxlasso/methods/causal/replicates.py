"""Running a method's replicate: once on the whole sample, then under random row weights."""

from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from jax import Array

from jaxlasso.arrays import Floats, Ints
from jaxlasso.core import bayesian_bootstrap
from jaxlasso.core.batching import chunk_size
from jaxlasso.core.programs import Program
from jaxlasso.core.resampling import Replicates, Resampler
from jaxlasso.methods.causal.effect import PropensityFit, RowPredictions, fit_rows, means
from jaxlasso.methods.causal.study import Study
from jaxlasso.methods.draws import Draws


class CausalFit(NamedTuple):
    """A method's findings, in the study's standardised units."""

    model: PropensityFit  # of the whole sample
    logit: Floats
    replicates: Replicates  # of the (groups, 2) means; their details say which terms each kept
    means: Floats | None = None  # the estimates, if not the mean of the replicates
    dirichlet: bool = True  # whether the replicates' weights were Dirichlet draws, or counts
    chains: tuple[Ints, Floats] | None = None  # columns; (chain, sweep, column) draws

    def unpadded(self, rows: int, columns: int, terms: int) -> CausalFit:
        """Keep what concerns the first ``rows``, ``columns`` and ``terms``."""
        model, replicates = self.model, self.replicates
        assert model.strengths is not None
        model = model._replace(
            coef=model.coef[:columns],
            penalty=model.penalty[:terms],
            kept=model.kept[:terms],
            strengths=model.strengths[:terms],
        )
        replicates = replicates._replace(details=replicates.details[:, :terms])
        return self._replace(model=model, logit=self.logit[:rows], replicates=replicates)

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


def refitted(draws: Draws, resampler: Resampler, data: Any) -> Replicates:
    """Redo the whole method in each draw."""
    return resampler.run(data, *draws, retain=attrgetter("kept"))


def reweighted(
    draws: Draws, study: Study, logit: Floats, model: PropensityFit, kept: Array
) -> Replicates:
    """Hold the whole sample's models fixed, and draw only the rows' weights."""
    rows = _fixed_rows(study, logit, model)
    scheme, chunk = study.sample.survey or bayesian_bootstrap, chunk_size(study.rows, 1)
    replicates = Resampler(_reweight, scheme, study.rows, chunk).run((study, rows), *draws)
    return replicates._replace(details=np.broadcast_to(kept, (draws.size, len(kept))))


def whole_sample(resampler: Resampler, data: Any, key: Array) -> tuple[Floats, PropensityFit]:
    """Fit the sample itself, and refuse to go on if that fails."""
    estimates, model = resampler.original(data, key)
    if not model.converged:
        raise ValueError(
            "The models did not converge on this sample. Remove covariates that nearly repeat "
            "others, or that nearly determine the treatment."
        )
    return estimates, model


@Program
def _fixed_rows(study: Study, logit: Array, model: PropensityFit) -> RowPredictions:
    return fit_rows(study, study.sample.weights, logit, model)


def _reweight(
    fixed: tuple[Study, RowPredictions], resampled: Array, key: Array
) -> tuple[Array, None]:
    study, rows = fixed
    return means(study, study.sample.weigh(resampled), rows), None

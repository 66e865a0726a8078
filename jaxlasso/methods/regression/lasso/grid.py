"""The penalties that a path visits."""

import numpy as np

from jaxlasso.arrays import Floats
from jaxlasso.methods.regression.lasso.training_set import TrainingSet
from jaxlasso.methods.regression.paths import PATH_LENGTH

DEEPEST = 1e-24


def penalty_grid(training_set: TrainingSet, gradient: Floats, gamma: float, depth: float) -> Floats:
    """List penalties from the least that keeps no term down to one that barely shrinks any.

    ``gradient`` is the size of each term's gradient in the null model. The end is glmnet's, unless
    some penalty is far heavier than the rest; ``depth`` multiplies it.
    """
    sample, penalised = training_set.sample, training_set.sample.penalised
    if not gradient.any():
        return np.geomspace(1, 1e-4, PATH_LENGTH)
    ratio, penalty = 1e-2 if sample.wide else 1e-4, training_set.penalty(gamma)
    factor, ridge = penalty.factor[penalised], penalty.ridge[penalised.repeat(sample.sizes)]
    # A ridge drops nothing, so it starts where it leaves a thousandth.
    top = (gradient[penalised] / factor).max() * (1 + 1e-9) if factor.any() else 1e3 / ridge.min()

    ends = [top * ratio]
    if ridge.any():
        ends.append(10 * ratio / ridge.max())
    if gamma:
        # Adaptive weights spread out the levels at which terms enter. Let three quarters in.
        pilot = training_set.pilot[penalised] / training_set.pilot_scale[penalised]
        entries = pilot / factor
        ends.append(
            top * ratio ** ((1 + gamma) / 2)
            if sample.wide
            else 0.01 * np.quantile(entries, 0.25, method="lower")
        )
    elif factor.any():
        ends.append(20 * ratio * gradient.max() / factor.max())
    return np.geomspace(top, max(min(ends) * depth, top * DEEPEST), PATH_LENGTH)

"""BlackJAX's NUTS on the NumPyro form of the Bayesian lasso."""

from collections.abc import Callable
from functools import partial
from typing import Any

import blackjax
import jax
import numpy as np
from jax import Array
from numpyro.infer.util import constrain_fn, potential_energy

from jaxlasso.core import models
from jaxlasso.core.batching import SMALL_OPERATIONS, map_in_threads
from jaxlasso.core.chains import Kernel, continue_chain
from jaxlasso.core.gibbs import Quadratic
from jaxlasso.core.terms import Terms
from jaxlasso.methods.sample import Sample
from jaxlasso.methods.sampling import Hyperprior
from jaxlasso.methods.study import Floats

TARGET_ACCEPTANCE = 0.9


def sample_sites(
    sample: Sample,
    quadratic: Quadratic | None,
    hyperprior: Hyperprior,
    starts: list[dict[str, Floats]],
    key: Array,
    warmup: int,
    draws: int,
    thin: int,
) -> tuple[dict[str, Floats], int]:
    """Return each site's (chain, draw) values, and the number of divergent transitions."""
    centre, shape, adaptive = hyperprior
    options: dict[str, Any] = {"terms": Terms.of_sizes(sample.sizes[1:]), "forced": sample.free[1:]}
    options |= (
        {"penalty": centre} if shape is None else {"penalty_prior": (shape, shape / centre**2)}
    )
    model: Callable[..., None] = models.logistic_lasso if sample.binary else models.linear_lasso
    data: tuple[Any, ...] = sample.matrix[:, 1:], sample.response
    if quadratic is not None:
        model, data = models.quadratic_lasso, (quadratic,)
    inputs = jax.device_put((data, options))

    def run(chain: int) -> Any:
        positive = {"noise_variance", "penalty_squared"}
        start = {site: np.log(v) if site in positive else v for site, v in starts[chain].items()}
        lengths = warmup, draws * thin, thin
        return jax.device_get(_chain(model, adaptive, *lengths, *inputs, start, key, chain))

    sites, divergent = zip(*map_in_threads(run, range(len(starts))), strict=True)
    return jax.tree.map(lambda *chains: np.stack(chains), *sites), int(sum(divergent))


@partial(jax.jit, static_argnums=(0, 1, 2, 3, 4), compiler_options=SMALL_OPERATIONS)
def _chain(
    model: Callable[..., None],
    adaptive: bool,
    warmup: int,
    steps: int,
    thin: int,
    data: tuple[Any, ...],
    options: dict[str, Any],
    start: dict[str, Array],
    key: Array,
    chain: int,
) -> tuple[dict[str, Array], Array]:
    options = options | {"adaptive": adaptive}
    warmup_key, sampling_key = jax.random.split(jax.random.fold_in(key, 2**31 + chain))

    def log_density(position: dict[str, Array]) -> Array:
        return -potential_energy(model, data, options, position)

    adaptation = blackjax.window_adaptation(
        blackjax.nuts,
        log_density,
        target_acceptance_rate=TARGET_ACCEPTANCE,
        adaptation_info_fn=lambda *_: None,
    )
    (state, tuned), _ = adaptation.run(warmup_key, start, warmup)
    sampler = blackjax.nuts(log_density, **tuned)
    kernel = Kernel(sampler.init, jax.random.split, sampler.step)
    states, infos = continue_chain(kernel, state, kernel.draw_noise(sampling_key, steps))
    positions = jax.tree.map(lambda values: values[thin - 1 :: thin], states.position)
    return jax.vmap(partial(constrain_fn, model, data, options))(
        positions
    ), infos.is_divergent.sum()

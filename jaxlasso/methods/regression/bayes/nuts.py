"""BlackJAX's NUTS on the NumPyro form of the Bayesian lasso."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import blackjax
import jax
import numpy as np
from jax import Array
from numpyro.infer.util import constrain_fn, potential_energy

from jaxlasso.arrays import Floats, Ints
from jaxlasso.core import Kernel, Quadratic, Terms, models
from jaxlasso.core.chains import continue_chain
from jaxlasso.core.devices import (
    chains_per_device,
    each,
    map_chunks,
    on_every_device,
    sharded,
    take_items,
)
from jaxlasso.methods.regression.bayes.chains import Hyperprior
from jaxlasso.methods.regression.sample import RegressionArrays

TARGET_ACCEPTANCE = 0.9
MODELS: dict[str, Any] = {
    "gaussian": models.linear_lasso,
    "binomial": models.logistic_lasso,
    "poisson": models.poisson_lasso,
}


def sample_sites(
    sample: RegressionArrays,
    quadratic: Quadratic | None,
    hyperprior: Hyperprior,
    noise_prior: tuple[float, float] | None,
    starts: dict[str, Floats],
    key: Array,
    warmup: int,
    draws: int,
    thin: int,
) -> tuple[dict[str, Floats], int]:
    """Return each site's (chain, draw) values, and the number of divergent transitions."""
    centre, shape, adaptive, random_rate = hyperprior
    options: dict[str, Any] = {"terms": Terms.of_sizes(sample.sizes[1:]), "forced": sample.free[1:]}
    options |= (
        {"penalty": centre} if shape is None else {"penalty_prior": (shape, shape / centre**2)}
    )
    options |= {"noise_prior": noise_prior} if noise_prior else {}
    model = MODELS[sample.glm.family]
    data: tuple[Any, ...] = sample.matrix[:, 1:], sample.response
    if sample.time is not None:
        data += (sample.offset(len(sample.time)),)
    if quadratic is not None:
        model, data = models.quadratic_lasso, (quadratic,)
    positive, count = {"noise_variance", "penalty_squared", "penalty_rate"}, len(starts["coef"])
    starts = {site: np.log(v) if site in positive else v for site, v in starts.items()}
    nuts = _Nuts(model, adaptive, random_rate, warmup, draws, thin)
    shared = on_every_device((data, options, key))

    def work(chains: Ints) -> Any:
        return jax.device_get(sharded(nuts, shared, (chains, take_items(starts, chains))))

    # Chains in one batch wait for each other's longest trajectory.
    sites, divergent = map_chunks(work, count, chains_per_device(count))
    return sites, int(divergent.sum())


@dataclass(frozen=True)
class _Nuts:
    """One device's chains, from warm-up to their last draws."""

    model: Callable[..., None]
    adaptive: bool
    random_rate: bool
    warmup: int
    draws: int
    thin: int

    def __call__(self, shared: Any, items: Any) -> tuple[dict[str, Array], Array]:
        return each(lambda item: self._chain(*shared, *item), items)

    def _chain(
        self, data: Any, options: dict[str, Any], key: Array, chain: Array, start: dict[str, Array]
    ) -> tuple[dict[str, Array], Array]:
        kind = {"adaptive": self.adaptive, "random_rate": self.random_rate}
        inputs = self.model, data, options | kind
        warmup_key, sampling_key = jax.random.split(jax.random.fold_in(key, 2**31 + chain))

        def log_density(position: dict[str, Array]) -> Array:
            return -potential_energy(*inputs, position)

        adaptation = blackjax.window_adaptation(
            blackjax.nuts,
            log_density,
            target_acceptance_rate=TARGET_ACCEPTANCE,
            adaptation_info_fn=lambda *_: None,
        )
        (state, tuned), _ = adaptation.run(warmup_key, start, self.warmup)
        sampler = blackjax.nuts(log_density, **tuned)
        kernel = Kernel(sampler.init, jax.random.split, sampler.step)
        noise = kernel.draw_noise(sampling_key, self.draws * self.thin)
        states, infos = continue_chain(kernel, state, noise)
        positions = jax.tree.map(lambda values: values[self.thin - 1 :: self.thin], states.position)
        return jax.vmap(partial(constrain_fn, *inputs))(positions), infos.is_divergent.sum()

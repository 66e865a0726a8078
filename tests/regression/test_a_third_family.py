"""A family is a value: adding one as docs/contributing.md says is enough for the lasso."""

import jax.numpy as jnp
import numpy as np
import pytest
import statsmodels.api as sm

import jaxlasso as jl
from jaxlasso.core.families import FAMILIES, Family
from jaxlasso.data.outcome import Outcome
from jaxlasso.data.regression.design import OUTCOME_CODERS
from jaxlasso.glms import Glm

POISSON = Glm(
    family="poisson",
    title="Poisson",
    link=lambda mean: mean.__array_namespace__().log(mean),
    mean=np.exp,
    variance=lambda mean: mean,
    deviance=lambda count, predictor: 2 * (np.exp(predictor) - count * predictor),
    deviance_name="Poisson deviance, less a constant",
    has_dispersion=False,
    ridge=0.1,
    columns_per_row=lambda mean: min(mean, 1) / 5,
)


@pytest.mark.parametrize("penalty", [0, 0.2])
def test_a_poisson_lasso_matches_statsmodels(penalty, monkeypatch):
    def code(column, weights, event):
        return Outcome(column.name, column.to_numpy(), 0.0, 1.0, POISSON)

    monkeypatch.setitem(FAMILIES, "poisson", Family(jnp.exp, jnp.exp, jnp.exp))
    monkeypatch.setitem(OUTCOME_CODERS, "poisson", code)
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 4))
    y = rng.poisson(np.exp(0.5 + x[:, 0] / 2))
    fit = jl.lasso(x, y, family="poisson", penalty=penalty, standardize=False)
    model = sm.GLM(y, sm.add_constant(x), sm.families.Poisson())
    peer = model.fit_regularized(alpha=np.r_[0, [penalty] * 4]) if penalty else model.fit()
    np.testing.assert_allclose(fit.coef, peer.params[1:], atol=1e-4)
    np.testing.assert_allclose(fit.predict(x), model.predict(peer.params), rtol=1e-3)
    if not penalty:
        np.testing.assert_allclose(fit.std_error, peer.bse[1:], rtol=1e-4)
    chosen = jl.lasso(x, y, family="poisson", adaptive=True, rule="1se")
    assert chosen.selected == ["x0"]

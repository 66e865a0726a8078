import arviz
import numpy as np
import pytest
from scipy.signal import lfilter

from jaxlasso.results.chains import mixing_warnings, posterior_table


def autoregressive(correlation):
    return lfilter([1], [1, -correlation], np.random.default_rng(0).normal(size=(4, 20_000, 1)), 1)


def test_effective_size_of_an_autoregression_whatever_its_margin():
    table = posterior_table(np.exp(3 * autoregressive(0.5)), ["x"])
    assert table["ess"].item() == pytest.approx(80_000 / 3, rel=0.1)
    assert not mixing_warnings(table, "")


def test_chains_that_disagree_are_named():
    chains = autoregressive(0.5)
    chains[0] += 2
    assert "`x` has R-hat 1.2" in mixing_warnings(posterior_table(chains, ["x"]), "")[0]


@pytest.mark.parametrize("digits", [0, 9], ids=["tied", "distinct"])
def test_r_hat_agrees_with_arviz_where_one_chain_is_wider(digits):
    chains = autoregressive(0.5)[:, :501]
    chains[0] *= 5
    r_hat = posterior_table(chains.round(digits), ["x"])["r_hat"].item()
    assert r_hat == pytest.approx(float(arviz.rhat(chains[..., 0].round(digits))), rel=1e-6)
    assert r_hat > 1.15

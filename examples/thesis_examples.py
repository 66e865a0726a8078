"""Examples 1 to 7 of Gaye's thesis, on data simulated afresh as it describes."""

import numpy as np
import pandas as pd

import jaxlasso as jl

rng = np.random.default_rng(0)


def two_covariates(rows: int) -> pd.DataFrame:
    """Simulate two standard normal covariates, of which only the first predicts ``y``."""
    table = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["x1", "x2"])
    return table.assign(y=rng.normal(table["x1"]))


small, large, binary = two_covariates(100), two_covariates(1000), two_covariates(10_000)
binary["y"] = rng.logistic(size=len(binary)) < -0.2 + 0.5 * binary["x1"]
study = jl.datasets.example7()
as_in_thesis = {"estimator": "iptw", "refit": False, "flexible": False}
its_prior = {"penalty_prior": (0.1, 0.1)}

results = {
    "1. The lasso with a bound on its norm": jl.lasso(small, "y", bound=0.5),
    "2. The lasso with a penalty": jl.lasso(small, "y", penalty=0.5),
    "3. The adaptive lasso": jl.lasso(small, "y", penalty=0.5, adaptive=True, gamma=2),
    "4. The Bayesian lasso": jl.bayesian_lasso(large, "y", **its_prior),
    "5. The Bayesian adaptive lasso": jl.bayesian_lasso(large, "y", adaptive=True, **its_prior),
    "6. The same for a binary outcome, with a quadratic likelihood": jl.bayesian_lasso(
        binary, "y", family="binomial", adaptive=True, likelihood="quadratic", **its_prior
    ),
    "7. The Bayesian outcome-adaptive lasso, where the true effect is 1": jl.bayesian_oal(
        study.data, "y", treatment="a", covariates=study.covariates, **as_in_thesis
    ),
}
for title, result in results.items():
    print(f"Example {title}\n\n{result}\n")

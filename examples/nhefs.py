"""How much weight do smokers gain by quitting? An analysis of NHEFS."""

import jaxlasso as jl

effect = jl.bayesian_oal(
    jl.datasets.nhefs(),
    "wt82_71",
    treatment="qsmk",
    covariates="sex + race + age + I(age**2) + education + smokeintensity + I(smokeintensity**2)"
    " + smokeyrs + I(smokeyrs**2) + exercise + active + wt71 + I(wt71**2)",
)
print(effect)

"""The thesis's comparison of methods, on a simulated stand-in for its survey and on NHEFS.

It saves the forest plots as comparison.png, in the working directory.
"""

from matplotlib import pyplot

import jaxlasso as jl

stand_in = jl.datasets.predise_stand_in()
confounders = (
    "sex + race + age + I(age**2) + C(education) + smokeintensity + I(smokeintensity**2)"
    " + smokeyrs + I(smokeyrs**2) + C(exercise) + C(active) + wt71 + I(wt71**2)"
)
comparisons = {
    f"Simulated PREDISE stand-in, where the true effect is {stand_in.effect}": jl.compare(
        stand_in.data, "y", treatment="a", covariates=stand_in.covariates
    ),
    "NHEFS: quitting smoking and weight gain, in kg": jl.compare(
        jl.datasets.nhefs(), "wt82_71", treatment="qsmk", covariates=confounders
    ),
}

figure, axes = pyplot.subplots(2, figsize=(8, 7), layout="constrained")
for ax, (title, comparison) in zip(axes, comparisons.items(), strict=True):
    print(f"{title}\n\n{comparison}\n")
    comparison.plot(ax=ax).set_title(title, pad=30)
figure.savefig("comparison.png", dpi=150)

"""Hard mixed models must end where a fit begun at the truth does."""

from dataclasses import replace

import pytest

import jaxlasso as jl
from benchmarks.studies import starts


@pytest.mark.parametrize(("size", "rate"), [(0.0, 0.0), (0.0, 1.2), (3.0, -2.0)])
def test_a_rough_start_reaches_the_maximum(size, rate):
    case = starts.rough_start(0)
    model = replace(case.options["model"], start={"size": size, "rate": rate})
    fit = jl.mixed_lasso(case.table, "y", group="id", model=model, random="rate")
    assert fit.log_likelihood == pytest.approx(-678.25, abs=0.5)  # nlme's


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 5, 8])  # on which a single run with free correlations fails
@pytest.mark.optimised
def test_three_visits_a_child_find_the_growth_spurt(seed):
    # Two runs from the truth differ with an SD of about 3, and a poor mode lies 200 lower.
    assert starts.shortfall(starts.three_visits(seed)) < 6

"""Every statistical constant in the causal functions' defaults, with its source or reason.

Numerical tolerances, budgets of time or memory, and the thresholds of warnings are not here. Nor
are the formulas with nothing to tune, which docs/methods.md states: the discount of a factor's
strength, BIC's bar for the outcome model, Ionides' cap, and the intervals' small-sample factors.
"""

# The outcome-adaptive lasso

# Shortreed and Ertefaie's grid of d, from the strongest penalty to the weakest.
EXPONENTS = (0.49, 0.25, -0.25, -0.5, -0.75, -1.0, -2.0, -5.0, -10.0)

# Its Bayesian form

# Gaye's power of the strength in the prior. At 12 the prior drops weak confounders too.
PRIOR_EXPONENT = 8
# Past this strength the marginal prior nears 1 / |coef|, and would shrink the strongest most.
GREATEST_STRENGTH = 1.0
# The chain inside each draw. `python -m benchmarks sweeps` compares it with long exact ones.
DRAW_WARMUP, DRAW_SWEEPS = 2, 8

# The outcome model

# A normal prior on each standardised slope of a discrete outcome, since rare ones often separate.
LOGISTIC_RIDGE = 0.1
# An arm's own slopes are shrunk towards the pooled ones, at most with the weight of so many rows.
DEVIATION_RIDGE = 20.0
# Uneven weights can leave fewer effective rows than columns. The noise keeps this share of them.
LEAST_RESIDUAL_SHARE = 0.25
# Jeffreys' prior for a risk: each arm gets so many events, and as many rows with none.
PRIOR_EVENTS = 0.5

# Time to event

# The models' predictions are constant over each of so many intervals, and their risk sets are those
# of so many bins in each. `python -m benchmarks follow_up` measures the bias that is left.
INTERVALS, BINS_PER_INTERVAL = 20, 8
# A standard normal prior on each standardised log hazard ratio of censoring, which may be rare.
CENSORING_RIDGE = 1.0

# What is clear: the terms that stay out of the index, and what `flexible` adds

# Bonferroni's bar, at which chance alone passes so many of all the candidates tried.
FALSE_ENTRIES = 0.1
# A column that fewer rows than this make up would fit their noise, and could separate the arms.
LEAST_SUPPORT = 10

# The index of the weak terms

# The prior on their strength together: equal chances of these z scores for detecting it.
JOINT_SCORES = (1, 2, 4, 8, 16, 32)
# The ridge on the index's slope in the propensity model, for each column in it. The more columns,
# the more of their fit to the treatment is chance, which would otherwise separate the arms.
INDEX_RIDGE = 0.05

# Wide tables

# With fewer rows than this for each column, least squares says little about the strengths.
ROWS_PER_COLUMN = 5
# One regression takes a column for so many rows. A resample has 63% of them, and would interpolate.
LEAST_ROWS_PER_COLUMN = 2
# Chance alone passes one term through the screen for this many rows.
ROWS_PER_FALSE_ENTRY = 100
# A draw's noise passes more terms than the sample does, so it has room for so many times as many.
DRAW_CAPACITY = 1.25

# `draws="auto"`

# It stops once every estimate is as precise as so many plain draws would make it.
PLAIN_DRAWS = 2000
# Fewer could miss a rare change in the selection, and so understate their own error.
FEWEST_DRAWS = 128

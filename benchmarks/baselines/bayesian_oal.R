# The Bayesian outcome-adaptive lasso as Gaye's thesis computes it: a Gibbs sampler on the
# likelihood's quadratic expansion, then one weighted lm() per Dirichlet draw. The strengths are
# unit-free and the intercept's prior proper, so that the answer is comparable with jaxlasso's.
source("common.R")
suppressMessages({library(MASS); library(SuppDists)})

started <- proc.time()[["elapsed"]]
shape <- (pmin(strengths(x, a, y, rep(1, n)), 1)^-8 / n)^2
rate <- n * sqrt(shape)
design <- cbind(1, x)
expand <- function() {
  fit <- glm(a ~ design - 1, family = binomial)
  list(centre = coef(fit), information = solve(vcov(fit)))
}
expansion <- expand()

variance <- penalty <- rep(1, p)
draws <- means <- matrix(0, replicates, p + 1)
for (sweep in seq_len(replicates)) {
  covariance <- solve(expansion$information + diag(1 / c(1e4, variance)), tol = 0)
  means[sweep, ] <- covariance %*% (expansion$information %*% expansion$centre)
  draws[sweep, ] <- mvrnorm(1, means[sweep, ], covariance)
  precision <- rinvGauss(p, nu = penalty / abs(draws[sweep, -1]), lambda = penalty^2)
  variance <- pmin(pmax(1 / precision, 1e-16), 1e16)
  penalty <- sqrt(rgamma(p, shape + 1, rate + variance / 2))
  if (sweep %% 1000 == 0) {
    # The thesis mends the expansion by adding noise to the columns shrunk to nothing.
    shrunk <- 1e4 * abs(colMeans(means[sweep - 0:999, ])) < abs(expansion$centre)
    design[, shrunk] <- design[, shrunk] + rnorm(n * sum(shrunk))
    expansion <- expand()
  }
}

coef <- colMeans(draws[-seq_len(replicates / 5), ])
propensity <- plogis(drop(design %*% coef))
stabilised <- ifelse(a == 1, mean(a) / propensity, (1 - mean(a)) / (1 - propensity))
effects <- replicate(replicates, coef(lm(y ~ a, weights = stabilised * rexp(n)))[2])
seconds <- proc.time()[["elapsed"]] - started

report(seconds = seconds, estimate = mean(effects), sd = sd(effects), failed = sum(is.na(effects)),
       coef = coef)

# The outcome-adaptive lasso with IPTW and the smoothed bootstrap, through glmnet.
source("common.R")
suppressMessages(library(glmnet))
exponents <- c(0.49, 0.25, -0.25, -0.5, -0.75, -1, -2, -5, -10)

propensity_coef <- function(x, a, counts, penalty, ...) {
  coef <- c(qlogis(sum(counts * a) / n), numeric(p))
  # No gradient reaches n, so glmnet is spared the columns with a larger penalty.
  candidates <- sum(penalty < n)
  if (candidates == 0) return(coef)
  columns <- order(penalty)[seq_len(max(candidates, 2))] # glmnet wants two
  penalty <- pmin(penalty[columns], n)
  fit <- glmnet(x[, columns], cbind(1 - a, a), family = "binomial", weights = counts,
                lambda = mean(penalty) / n, penalty.factor = penalty, standardize = FALSE, ...)
  if (fit$jerr != 0) return(coef * NA)
  coef[c(1, columns + 1)] <- c(fit$a0, as.numeric(fit$beta))
  coef
}

# A resample is its distinct rows, weighted by their counts.
oal <- function(counts, ...) {
  rows <- counts > 0
  x <- x[rows, ]; a <- a[rows]; y <- y[rows]; counts <- counts[rows]
  strength <- strengths(x, a, y, counts)
  best <- list(wamd = Inf)
  for (d in exponents) {
    coef <- propensity_coef(x, a, counts, n^d * strength^(-2 * (3 - d)), ...)
    propensity <- plogis(coef[1] + drop(x %*% coef[-1]))
    treated <- counts * a / propensity
    control <- counts * (1 - a) / (1 - propensity)
    contrast <- treated / sum(treated) - control / sum(control)
    wamd <- sum(strength * abs(crossprod(x, contrast)))
    if (is.na(wamd)) return(list(effect = NA)) # glmnet did not converge
    if (wamd < best$wamd) best <- list(wamd = wamd, coef = coef, effect = sum(contrast * y))
  }
  best
}

started <- proc.time()[["elapsed"]]
counts <- rmultinom(replicates, n, rep(1, n))
effects <- apply(counts, 2, function(column) suppressWarnings(oal(column))$effect)
failed <- is.na(effects)
effects <- effects[!failed]
variance <- sum(cov(t(counts[, !failed]), effects)^2) - n * var(effects) / length(effects)
seconds <- proc.time()[["elapsed"]] - started

report(seconds = seconds, estimate = mean(effects), sd = sd(effects), variance = variance,
       failed = sum(failed), coef = oal(rep(1, n), thresh = 1e-20)$coef)

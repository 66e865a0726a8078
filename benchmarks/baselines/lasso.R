# Usage: Rscript lasso.R TABLE.csv PENALTIES.csv FAMILY THRESHOLD STANDARDIZE CALLS
# The table ends with the columns `y`, `time` (for Cox and Poisson), `weights` and `folds`, which is
# 0 for no cross-validation.
source("report.R")
suppressMessages(library(glmnet))
arguments <- commandArgs(trailingOnly = TRUE)
table <- read.csv(arguments[1])
settings <- list(
  x = as.matrix(table[seq_len(ncol(table) - 4)]), weights = table$weights,
  y = if (arguments[3] == "cox") survival::Surv(table$time, table$y) else table$y,
  offset = if (arguments[3] == "poisson") log(table$time),
  lambda = read.csv(arguments[2])[[1]], family = arguments[3], thresh = as.numeric(arguments[4]),
  standardize = as.logical(arguments[5]), maxit = 1e8
)
validated <- any(table$folds > 0)

seconds <- numeric(as.integer(arguments[6]))
for (call in seq_along(seconds)) {
  started <- Sys.time()
  fit <- with(settings, if (validated) {
    cv.glmnet(x, y, weights, offset, foldid = table$folds, lambda = lambda, family = family,
              thresh = thresh, standardize = standardize, maxit = maxit)
  } else {
    glmnet(x, y, family, weights, offset, lambda = lambda, thresh = thresh,
           standardize = standardize, maxit = maxit)
  })
  seconds[call] <- as.numeric(Sys.time() - started, units = "secs")
}
path <- if (validated) fit$glmnet.fit else fit
report(seconds = seconds, coef = as.numeric(coef(path)), error = as.numeric(fit$cvm),
       std_error = as.numeric(fit$cvsd))

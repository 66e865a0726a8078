# Usage: Rscript nlme.R TABLE.csv MODEL CALLS, where MODEL is shape, theophylline or linear.
source("report.R")
library(nlme)
arguments <- commandArgs(trailingOnly = TRUE)
table <- read.csv(arguments[1])
grid <- (0:2047) / 2048
waves <- function(time) {
  angles <- outer(2 * pi * time, 1:8)
  cbind(cos(angles), sin(angles))
}

fit_shape <- function() {
  names <- paste0("b", 1:16)
  terms <- paste0(names, " * ", rep(c("cos", "sin"), each = 8), "(2 * pi * ", 1:8, " * (time - shift))")
  model <- as.formula(paste("y ~ level + exp(amplitude) * (", paste(terms, collapse = " + "), ")"))
  start <- setNames(coef(lm(table$y ~ waves(table$time))), c("level", names))
  nlme(model, table, fixed = as.formula(paste(paste(names(start), collapse = " + "), "~ 1")),
       random = pdDiag(level + amplitude + shift ~ 1), groups = ~id, start = start,
       control = nlmeControl(returnObject = TRUE))
}

fit_theophylline <- function() {
  model <- conc ~ dose * exp(lka - lV) / (exp(lka) - exp(lCL - lV)) *
    (exp(-exp(lCL - lV) * time) - exp(-exp(lka) * time))
  nlme(model, table, fixed = lka + lV + lCL ~ 1, random = pdDiag(lka + lV + lCL ~ 1), groups = ~id,
       start = c(lka = 0, lV = -1, lCL = -3))
}

fit_linear <- function() {
  lme(reformulate(setdiff(names(table), c("y", "id")), "y"), table, ~ x1 | id, method = "ML")
}

run <- get(paste0("fit_", arguments[2]))
seconds <- numeric(as.integer(arguments[3]))
for (call in seq_along(seconds)) {
  seconds[call] <- system.time(fit <- suppressWarnings(run()), gcFirst = FALSE)[["elapsed"]]
}
curve <- if (arguments[2] == "shape") waves(grid) %*% fixef(fit)[-1] else 0
report(seconds = median(seconds), log_likelihood = logLik(fit), curve = curve)

# A bootstrap of weighted Kaplan-Meier curves and the marginal hazard ratio, by glm and survival.
# Usage: Rscript survival.R TABLE.csv REPLICATES HORIZON
# The table has `days`, the event `y`, the treatment `a`, and numeric covariates.
source("report.R")
suppressMessages(library(survival))
arguments <- commandArgs(trailingOnly = TRUE)
table <- read.csv(arguments[1])
horizon <- as.numeric(arguments[3])
followed <- data.frame(
  time = pmin(table$days, horizon), event = table$y * (table$days <= horizon), a = table$a
)
candidates <- table[setdiff(names(table), c("days", "y"))]

analyse <- function(rows) {
  sample <- followed[rows, ]
  propensity <- fitted(glm(a ~ ., binomial, candidates[rows, ]))
  sample$weight <- 1 / ifelse(sample$a == 1, propensity, 1 - propensity)
  curves <- survfit(Surv(time, event) ~ a, sample, weights = weight, se.fit = FALSE, robust = FALSE)
  cox <- coxph(Surv(time, event) ~ a, sample, weights = weight, ties = "breslow", robust = FALSE)
  c(-diff(summary(curves, times = horizon)$surv), coef(cox))
}

set.seed(1)
started <- proc.time()[["elapsed"]]
draws <- replicate(as.integer(arguments[2]), analyse(sample(nrow(table), replace = TRUE)))
report(seconds = proc.time()[["elapsed"]] - started, estimate = analyse(seq_len(nrow(table))),
       sd = apply(draws, 1, sd))

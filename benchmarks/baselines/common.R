# Shared by the causal baselines. Usage: Rscript BASELINE.R TABLE.csv REPLICATES
# The table has the outcome `y`, the treatment `a`, and numeric covariates.
source("report.R")
arguments <- commandArgs(trailingOnly = TRUE)
table <- read.csv(arguments[1])
replicates <- as.integer(arguments[2])
y <- table$y
a <- table$a
n <- nrow(table)
x <- scale(as.matrix(table[setdiff(names(table), c("y", "a"))])) * sqrt(n / (n - 1))
p <- ncol(x)
set.seed(1)

# Each covariate's coefficient in the outcome regression, over the residual SD.
strengths <- function(x, a, y, counts) {
  fit <- lm.wfit(cbind(1, a, x), y, counts)
  sigma <- sqrt(sum(counts * fit$residuals^2) / (n - p - 2))
  pmax(abs(fit$coefficients[-(1:2)]) / sigma, 1e-8, na.rm = TRUE)
}

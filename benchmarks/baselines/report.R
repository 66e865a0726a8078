# Prints one JSON object of numeric vectors.
report <- function(...) {
  values <- vapply(list(...), function(v) paste(sprintf("%.15g", v), collapse = ","), "")
  cat("{", paste0('"', names(values), '":[', values, "]", collapse = ","), "}\n")
}

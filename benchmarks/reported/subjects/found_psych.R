# The psych package's factor analysis of the covariances, by maximum likelihood and without rotation.

library(jsonlite)

fit <- function(X, k) {
  m <- nrow(X)
  model <- psych::fa(X, k, rotate = "none", covar = TRUE, fm = "ml", scores = "none")
  shrink <- (m - 1) / m # psych divides by m - 1
  list(loadings = unname(unclass(model$loadings)) * sqrt(shrink), noise = I(unname(model$uniquenesses) * shrink))
}

answer <- function(given) {
  X <- matrix(as.numeric(given$X$data), given$X$shape[1], byrow = TRUE)
  if (ncol(X) == 1 || nrow(X) == ncol(X)) {
    return(list(status = "declined", message = "one column, or a square that may be read as covariances"))
  }
  capture.output(outputs <- suppressWarnings(fit(X, given$k)))
  list(status = "ok", outputs = outputs)
}

send <- function(message) {
  writeLines(toJSON(message, auto_unbox = TRUE, digits = I(17), na = "null"))
  flush(stdout())
}

send(list(
  protocol = 1,
  functions = list(factor_analysis = list(arguments = c("X", "k"))),
  conventions = list(factor_analysis = list(algorithm = "other"))
))
input <- file("stdin", "r")
while (length(line <- readLines(input, 1))) {
  request <- fromJSON(line)
  set.seed(request$seed)
  reply <- tryCatch(answer(request$arguments), error = function(error) {
    list(status = "raised", message = conditionMessage(error))
  })
  send(c(list(id = request$id), reply))
}

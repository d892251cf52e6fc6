# factanal's optimizer gives up on full-rank data with nearly as many columns as rows.

set.seed(4)
X <- matrix(rnorm(80 * 64), 80) + 3 * matrix(rnorm(3 * 64), 3)[sample(3, 80, TRUE), ]
cat("input: 80 x 64 around three centers, k = 3\n")
cat("right: a fit, as the rank is", qr(scale(X))$rank, "\n")
cat("got:", tryCatch(class(factanal(X, 3)), error = conditionMessage), "\n")

# factanal's default rotation divides by zero when a column is uncorrelated with all others.

X <- rbind(0, cbind(1, diag(4)), c(2, 0, 0, 0, 0))
cat("input: the rows 0, 2e1 and e1 + ej for j = 2 to 5, k = 2\n")
cat("right: loadings, with zeros for the first column\n")
cat("got:", tryCatch(toString(factanal(X, 2)$loadings), error = conditionMessage), "\n")

# R's stats, cluster, mclust and fastICA packages. The argument is the path of the worker loop.

packages <- c("jsonlite", "cluster", "mclust", "fastICA")
for (package in packages) {
  if (!requireNamespace(package, quietly = TRUE)) {
    cat(sprintf('{"protocol":1,"error":"no R package named %s","missing":"%s"}\n', package, package))
    quit()
  }
}
source(commandArgs(trailingOnly = TRUE)[1])

# max_iter is always wanted: the default of 10 steps makes no claim to converge.
kmeans_by <- function(algorithm) function(X, k, max_iter, init = NULL, seed = NULL, n_init = 1) {
  if (length(init) == 1) decline("a start of one number is read as k")
  if (algorithm == "Hartigan-Wong" && k > 1 && k == nrow(X)) decline("Hartigan-Wong needs k below m")
  if (!is.null(seed)) set.seed(seed %% 2^31)
  fit <- stats::kmeans(X, if (is.null(init)) k else init, max_iter, n_init, algorithm)
  list(labels = fit$cluster, centers = fit$centers, inertia = fit$tot.withinss, n_iter = fit$iter)
}

silhouette <- function(X, labels) {
  widths <- cluster::silhouette(labels, dist(X))
  if (!is.matrix(widths)) stop("the silhouette is NA for one cluster, or one for each row")
  widths[, "sil_width"]
}

hclust_outputs <- function(X, method, k) {
  tree <- hclust(dist(X), method)
  m <- nrow(X)
  # hclust calls row i "-i" and merge j "j"; SciPy calls them i - 1 and m + j - 1.
  children <- ifelse(tree$merge < 0, -tree$merge, m + tree$merge)
  sizes <- rep(1, m)
  for (j in seq_len(m - 1)) sizes[m + j] <- sum(sizes[children[j, ]])
  list(merges = cbind(children - 1, tree$height, sizes[-seq_len(m)]), labels = cutree(tree, k))
}

linkage <- function(X, method, k) hclust_outputs(X, if (method == "ward") "ward.D2" else method, k)

linkage__ward_d <- function(X, method, k) {
  if (method != "ward") decline("ward.D is a form of Ward's method only")
  hclust_outputs(X, "ward.D", k)
}

# mclust names a model by its volume, shape and orientation, and wants each in a form of its own.
mclust_start <- function(init, covariance_type) {
  k <- nrow(init$means)
  d <- ncol(init$means)
  sigma <- aperm(init$covariances, c(2, 3, 1))
  diagonals <- matrix(apply(sigma, 3, diag), d, k)
  volumes <- exp(colMeans(log(diagonals)))
  variance <- if (d == 1 && covariance_type == "tied") {
    list(modelName = "E", sigmasq = diagonals[1])
  } else if (d == 1) {
    list(modelName = "V", sigmasq = c(diagonals))
  } else {
    switch(covariance_type,
      full = list(modelName = "VVV", cholsigma = array(apply(sigma, 3, chol), dim(sigma))),
      tied = list(modelName = "EEE", cholSigma = chol(sigma[, , 1])),
      diag = list(modelName = "VVI", scale = volumes, shape = sweep(diagonals, 2, volumes, "/")),
      spherical = list(modelName = "VII", sigmasq = diagonals[1, ])
    )
  }
  list(pro = init$weights, mean = t(init$means), variance = c(variance, d = d, G = k))
}

gmm <- function(X, k, init, max_iter = .Machine$integer.max, tol = 1e-5, covariance_type = "full") {
  start <- mclust_start(init, covariance_type)
  control <- mclust::emControl()
  control$itmax[1] <- max_iter
  control$tol[1] <- tol
  em <- getExportedValue("mclust", paste0("em", start$variance$modelName))
  fit <- em(X, parameters = start, control = control)
  if (is.na(fit$loglik)) stop(attr(fit, "WARNING"))
  d <- ncol(X)
  sigma <- fit$parameters$variance[[if (d == 1) "sigmasq" else "sigma"]]
  list(
    weights = fit$parameters$pro,
    means = t(matrix(fit$parameters$mean, d, k)),
    covariances = aperm(array(sigma, c(d, d, k)), c(3, 1, 2)),
    log_likelihood = fit$loglik,
    responsibilities = fit$z,
    labels = mclust::map(fit$z),
    n_iter = abs(attr(fit, "info")[["iterations"]])
  )
}

factor_analysis <- function(X, k) {
  d <- ncol(X)
  if (d < 3 || k >= d || (d - k)^2 < d + k) decline("factanal refuses more parameters than correlations")
  fit <- factanal(X, k, control = list(opt = list(maxit = 1000)))  # optim stops at 100 by default
  list(loadings = unclass(fit$loadings), noise = fit$uniquenesses)
}

prcomp_by <- function(standardize) function(X, k, X_new = NULL) {
  fit <- prcomp(X, scale. = standardize, rank. = k)
  variances <- fit$sdev^2
  list(
    components = t(fit$rotation),
    variances = variances[1:k],
    ratios = variances[1:k] / sum(variances),
    scores = fit$x,
    transformed = if (!is.null(X_new)) predict(fit, X_new)
  )
}

fastica_by <- function(algorithm) function(X, k, seed = NULL) {
  if (ncol(X) == 1) decline("fastICA needs two columns")
  if (!is.null(seed)) set.seed(seed %% 2^31)
  fit <- fastICA::fastICA(X, k, alg.typ = algorithm)
  list(sources = fit$S, unmixing = t(fit$K %*% fit$W), mixing = t(fit$A))
}

serve(
  list(
    kmeans = kmeans_by("Hartigan-Wong"),
    kmeans__lloyd = kmeans_by("Lloyd"),
    kmeans__macqueen = kmeans_by("MacQueen"),
    silhouette = silhouette,
    linkage = linkage,
    linkage__ward_d = linkage__ward_d,
    gmm = gmm,
    factor_analysis = factor_analysis,
    pca = prcomp_by(standardize = FALSE),
    standardized_pca = prcomp_by(standardize = TRUE),
    ica = fastica_by("parallel"),
    ica__deflation = fastica_by("deflation")
  ),
  conventions = list(
    kmeans = list(algorithm = "other"),
    kmeans__lloyd = list(algorithm = NULL, empty_cluster = "nan"),
    kmeans__macqueen = list(empty_cluster = "nan"),
    linkage__ward_d = list(distance = "unsquared"),
    factor_analysis = list(algorithm = "other", scale = "correlation")
  ),
  versions = c(
    list(R = format(getRversion())),
    sapply(packages[-1], function(package) format(packageVersion(package)), simplify = FALSE)
  )
)

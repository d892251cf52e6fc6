// skmeans.

const skmeans = require("skmeans");
const { serve } = require("./found_serve.cjs");

function kmeans({ X, k, init, max_iter, X_new }) {
  const fit = skmeans(X, k, init, max_iter);
  return {
    labels: fit.idxs,
    centers: fit.centroids,
    n_iter: fit.it,
    predicted: X_new?.map((row) => fit.test(row).idx),
  };
}

serve("kmeans", kmeans, ["X", "k"], ["init", "max_iter", "X_new"]);

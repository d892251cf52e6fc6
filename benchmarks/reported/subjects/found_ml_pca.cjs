// ml-pca up to version 1, on standardized columns.

console.log = console.error; // a dependency prints while it loads
const PCA = require("ml-pca");
const { serve } = require("./found_serve.cjs");

const { version } = require("ml-pca/package.json");
const firstColumns = (matrix, k) => Array.from(matrix, (row) => Array.from(row).slice(0, k));

function standardizedPca({ X, k, X_new }) {
  const model = version.startsWith("0.0.") ? new PCA(X) : new PCA(X, { standardize: true, scale: true });
  const project = (rows) => firstColumns(model.predict ? model.predict(rows) : model.project(rows, k), k);
  const vectors = firstColumns(model.getEigenvectors(), k);
  return {
    components: vectors[0].map((_, j) => vectors.map((row) => row[j])),
    variances: model.getEigenvalues().slice(0, k),
    ratios: model.getExplainedVariance().slice(0, k),
    scores: project(X),
    transformed: X_new && project(X_new),
  };
}

serve("standardized_pca", standardizedPca, ["X", "k"], ["X_new"]);

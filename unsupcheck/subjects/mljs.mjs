// ml-kmeans, ml-pca and ml-hclust, from the working directory's node_modules or from NODE_PATH.

import { existsSync, readFileSync, writeSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

import { Declined, serve } from "../templates/worker.mjs";

const { resolve } = createRequire(join(process.cwd(), "index.js"));
const versions = {};

async function load(name) {
  const manifest = resolve.paths(name).map((folder) => join(folder, name, "package.json")).find(existsSync);
  if (!manifest) {
    const error = `no package ${name} in node_modules or on NODE_PATH`;
    writeSync(1, `${JSON.stringify({ protocol: 1, error, missing: name })}\n`);
    process.exit();
  }
  versions[name] = JSON.parse(readFileSync(manifest, "utf8")).version;
  return import(pathToFileURL(resolve(name)));
}

const mlKmeans = await load("ml-kmeans");
const { PCA } = await load("ml-pca");
const { agnes } = await load("ml-hclust");

function kmeans({ X, k, init = "kmeans++", max_iter = 100, tol = 1e-6, seed = undefined, X_new = null }) {
  const run = mlKmeans.kmeans ?? mlKmeans.default; // the default export before version 6
  const fit = run(X, k, { initialization: init, maxIterations: max_iter, tolerance: tol, seed });
  return {
    labels: fit.clusters,
    centers: fit.centroids.map((center) => center.centroid ?? center),
    n_iter: fit.iterations,
    predicted: X_new && fit.nearest(X_new),
  };
}

const pcaWith = (options) => ({ X, k, X_new = null }) => {
  const model = new PCA(X, options);
  return {
    components: model.getLoadings().to2DArray().slice(0, k),
    variances: model.getEigenvalues().slice(0, k),
    ratios: model.getExplainedVariance().slice(0, k),
    scores: model.predict(X, { nComponents: k }).to2DArray(),
    transformed: X_new && model.predict(X_new, { nComponents: k }).to2DArray(),
  };
};

// The tree does not record the order of its merges. They go by height, a child before its parent.
function mergesOf(tree, X) {
  const nodes = [];
  const visit = (node) => {
    if (node.isLeaf) return -Infinity;
    const reach = Math.max(node.height, ...node.children.map(visit));
    nodes.push({ node, reach });
    return reach;
  };
  visit(tree);
  nodes.sort((a, b) => a.reach - b.reach);
  const ids = new Map(nodes.map(({ node }, step) => [node, X.length + step]));
  const id = (node) => (node.isLeaf ? node.index : ids.get(node));
  const row = ({ node }) => [...node.children.map(id).sort((a, b) => a - b), node.height, node.size];
  return nodes.map(row);
}

function fromVersion1({ children, distance, index }) {
  if (children.length > 2) throw new Declined("tied clusters are merged in one step");
  return { isLeaf: !children.length, children: children.map(fromVersion1), height: distance, size: index.length, index };
}

function treeOutputs(X, method, k) {
  if (versions["ml-hclust"].startsWith("1.")) {
    return { merges: mergesOf(fromVersion1(agnes(X, { kind: method.replace("2", "") })), X) };
  }
  const tree = agnes(X, { method });
  const labels = X.map(() => NaN);
  tree.group(k).children.forEach((group, label) => group.indices().forEach((i) => (labels[i] = label)));
  return { merges: mergesOf(tree, X), labels };
}

const linkage = ({ X, method, k }) => treeOutputs(X, method === "ward" ? "ward2" : method, k);

function linkage__unsquared_ward({ X, method, k }) {
  if (method !== "ward") throw new Declined("this variant is a form of Ward's method only");
  return treeOutputs(X, "ward", k);
}

await serve(
  {
    kmeans,
    linkage,
    linkage__unsquared_ward,
    pca: pcaWith({}),
    pca__covariance: pcaWith({ method: "covarianceMatrix" }),
    standardized_pca: pcaWith({ scale: true }),
  },
  { conventions: { linkage__unsquared_ward: { distance: "unsquared" } }, versions },
);

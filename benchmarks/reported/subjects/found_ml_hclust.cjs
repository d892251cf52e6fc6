// ml-hclust 1. Its tree does not record the order of the merges, so they go by height.

const { agnes } = require("ml-hclust");
const { Declined, serve } = require("./found_serve.cjs");

const isLeaf = (node) => !Array.isArray(node.index);
const rowsOf = (node) => (isLeaf(node) ? [node.index] : node.index.map((leaf) => leaf.index));

function linkage({ X, method, k }) {
  const tree = agnes(X, { kind: method });
  const inner = (node) => (isLeaf(node) ? [] : [...node.children.flatMap(inner), node]);
  const nodes = inner(tree).sort((a, b) => a.distance - b.distance);
  if (nodes.length < X.length - 1) throw new Declined("tied clusters are merged in one step");
  const id = (node) => (isLeaf(node) ? node.index : X.length + nodes.indexOf(node));
  const merges = nodes.map((node) => [...node.children.map(id).sort((a, b) => a - b), node.distance, node.index.length]);
  const labels = X.map(() => NaN);
  tree.group(k).children.forEach((group, label) => rowsOf(group).forEach((i) => (labels[i] = label)));
  return { merges, labels };
}

serve("linkage", linkage, ["X", "method", "k"]);
